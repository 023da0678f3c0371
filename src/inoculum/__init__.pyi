from .core.errors import InputError as InputError
from .core.notes import Decision as Decision
from .core.notes import Finding as Finding
from .fidelity.command import compare as compare
from .forecasting.command import forecast as forecast
from .imputation.command import impute as impute
from .inspection.command import inspect as inspect
from .inspection.preparation import prepare as prepare
from .quantification.command import peaks as peaks
from .rates.command import kinetics as kinetics
from .simulation.command import simulate as simulate
from .store.model_file import load_model as load_model
from .synthesis.command import synthesize as synthesize
from .training.command import demo as demo
from .training.command import train as train
from .training.prediction import predict as predict

__version__: str
