from .command import Forecast as Forecast
from .command import forecast as forecast
from .outcomes.report import Outcome as Outcome
from .request import ForecastRequest as ForecastRequest
