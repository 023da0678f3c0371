from .records import Axis as Axis
from .records import Record as Record
from .records import RecordSet as RecordSet
from .table import Roles as Roles
from .table import Table as Table
