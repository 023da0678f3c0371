from .command import Inspection as Inspection
from .command import inspect as inspect
from .preparation import Preparation as Preparation
from .preparation import PreparedTable as PreparedTable
from .preparation import prepare as prepare
from .request import InspectRequest as InspectRequest
from .request import PrepareRequest as PrepareRequest
