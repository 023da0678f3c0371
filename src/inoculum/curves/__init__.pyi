from .fitting import fit_curves as fit_curves
from .sigmoids import FittedCurve as FittedCurve
