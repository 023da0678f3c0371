from .errors import InputError as InputError
from .notes import Decision as Decision
from .notes import Finding as Finding
from .scoring import Estimate as Estimate
