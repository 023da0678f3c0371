from .command import Forecast as Forecast
from .command import forecast as forecast
from .request import ForecastRequest as ForecastRequest
