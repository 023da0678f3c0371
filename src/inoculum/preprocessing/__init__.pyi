from .registration import Registration as Registration
from .scaling import LogMinMax as LogMinMax
