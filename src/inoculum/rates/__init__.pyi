from .command import Kinetics as Kinetics
from .command import kinetics as kinetics
from .request import KineticsRequest as KineticsRequest
