"""The methods of `inoculum impute`, by name."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from sklearn.base import clone

from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.imputation.chained import MICEImputer, RegressionImputer
from inoculum.imputation.donors import DonorImputer, consensus
from inoculum.imputation.emb import EMBImputer
from inoculum.imputation.ensembles import EnsembleImputer
from inoculum.imputation.learners import choose_learners
from inoculum.imputation.procedure import Chooser, Guesses, Incomplete, Procedure
from inoculum.imputation.proximity import ProximityImputer

DEFAULT = "blend"
IMPUTERS: dict[str, Callable[[], DonorImputer]] = {
    "mice": MICEImputer,
    "rfi": ProximityImputer,
    "gri": RegressionImputer,
    "emb": EMBImputer,
}
ENSEMBLES: dict[str, Literal["bagging", "stacking"]] = {"bag": "bagging", "stack": "stacking"}
METHODS = (DEFAULT, *IMPUTERS, *(f"{name}-{kind}" for name in IMPUTERS for kind in ENSEMBLES))
MOST_IMPUTATIONS = 200


def chooser_for(method: str, imputations: int | None = None) -> Chooser:
    """What `fill_gaps` needs to run `method`, keeping this many `imputations` if given."""
    if method not in METHODS:
        raise InputError(f"There is no `--method` {method}. Choose from {', '.join(METHODS)}.")
    drawing = [name for name, imputer in IMPUTERS.items() if hasattr(imputer(), "imputations")]
    if imputations is not None and method not in drawing:
        raise InputError(
            f"`--method {method}` gives one best value for each gap, not several imputations.\n"
            f"Use `--method` {' or '.join(drawing)}, or leave out `--imputations`."
        )
    if imputations is not None and not 2 <= imputations <= MOST_IMPUTATIONS:
        raise InputError(f"`--imputations` is {imputations}. Give 2 to {MOST_IMPUTATIONS}.")
    if method == DEFAULT:
        return choose_learners
    imputer = make_imputer(method)
    if imputations:
        imputer.set_params(imputations=imputations)
    return partial(_procedure, imputer)


def make_imputer(method: str) -> DonorImputer:
    name, _, ensemble = method.partition("-")
    imputer = IMPUTERS[name]()
    return EnsembleImputer(imputer, ENSEMBLES[ensemble]) if ensemble else imputer


def _procedure(imputer: DonorImputer, values: Matrix, structured: bool) -> Procedure:
    return Procedure(partial(_guess, imputer), rounds=3 if values.size < 20_000 else 1)


def _guess(imputer: DonorImputer, data: Incomplete) -> Guesses:
    """The paper's imputers know time and batch only as two more columns."""
    design, width = data.design, data.values.shape[1]
    factors = slice(width, width + design.factors.shape[1])
    times = [] if design.times is None else [design.times]
    table = np.column_stack([data.values, design.factors, design.batches, design.settings, *times])
    categories = range(width, factors.stop + 1)
    imputer = clone(imputer).set_params(categories=categories, random_state=data.seed)
    draws = imputer.fit(table).draw(table)
    agreed = consensus(draws, categories)
    return Guesses(
        {"imputer": agreed[:, :width]},
        agreed[:, factors],
        uncertainties=[draws[:, :, :width].std(axis=0)],
        draws=[(draw[:, :width], draw[:, factors]) for draw in draws],
    )
