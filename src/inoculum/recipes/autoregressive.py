"""The chromatogram paper's three recipes, and the shift-matched one that withstands drift."""

from collections.abc import Callable
from typing import Any

from inoculum.features.autoregressive import Autoregression
from inoculum.features.band_autoregression import BandAutoregression
from inoculum.models.bpnn import BPNNClassifier
from inoculum.models.rbf_pca import RBFPCAClassifier
from inoculum.models.rbf_plsr import RBFPLSRClassifier
from inoculum.models.shift_matched import ShiftMatchedClassifier

AR_RECIPES: dict[str, Callable[[int], list[Any]]] = {
    "ar-bpnn": lambda seed: [Autoregression(), BPNNClassifier(random_state=seed)],
    "ar-rbf-pca": lambda seed: [Autoregression(), RBFPCAClassifier()],
    "ar-rbf-plsr": lambda seed: [Autoregression(), RBFPLSRClassifier()],
    "ar-matched": lambda seed: [BandAutoregression(), ShiftMatchedClassifier()],
}
