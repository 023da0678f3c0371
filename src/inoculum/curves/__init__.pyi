from .fitting import fit_curves as fit_curves
from .gaps import GapShapes as GapShapes
from .sigmoids import FittedCurve as FittedCurve
