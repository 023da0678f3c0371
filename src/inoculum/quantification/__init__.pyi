from .calibration import Calibration as Calibration
from .command import Quantification as Quantification
from .command import peaks as peaks
from .concentrations import Concentrations as Concentrations
from .differences import Differences as Differences
from .drift import QualityControl as QualityControl
from .peak_table import PeakTable as PeakTable
from .request import PeaksRequest as PeaksRequest
