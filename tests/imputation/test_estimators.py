import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum import InputError
from inoculum.imputation.blended import BlendImputer
from inoculum.imputation.chained import MICEImputer, RegressionImputer
from inoculum.imputation.emb import EMBImputer
from inoculum.imputation.ensembles import EnsembleImputer
from inoculum.imputation.gaussian import GaussianImputer
from inoculum.imputation.proximity import ProximityImputer

IMPUTERS = [
    GaussianImputer(),
    BlendImputer(),
    MICEImputer(imputations=2, iterations=2),
    RegressionImputer(),
    EMBImputer(imputations=2),
    ProximityImputer(trees=5, iterations=1),
    EnsembleImputer(RegressionImputer()),
]


@parametrize_with_checks(IMPUTERS)
def test_imputers_pass_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("imputer", IMPUTERS, ids=lambda imputer: type(imputer).__name__)
def test_a_pipeline_fills_a_column_that_had_no_gap_in_training(imputer):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(120)
    X = signal[:, None] + 0.1 * rng.standard_normal((120, 3))
    X[90:, 0] = np.nan
    model = make_pipeline(imputer, Ridge()).fit(X[:90], signal[:90])
    assert model.score(X[90:], signal[90:]) > 0.9


def test_the_blend_returns_a_frame_with_text_as_a_frame():
    hours = np.tile(np.arange(6.0), 4)
    frame = pd.DataFrame({"vat": np.repeat(list("abcd"), 6), "hour": hours, "acid": 1.5 * hours})
    frame.index += 10
    frame.loc[13, "acid"] = np.nan
    filled = BlendImputer(time="hour", batch="vat").fit_transform(frame)
    assert filled.loc[13, "acid"] == pytest.approx(4.5, abs=0.1)
    pd.testing.assert_frame_equal(filled.drop(index=13), frame.drop(index=13))
    with pytest.raises(InputError, match="no column 'day'"):
        BlendImputer(time="day").fit(frame)


@pytest.mark.parametrize(
    ("imputer", "named"),
    [
        (MICEImputer(imputations=0), "imputations"),
        (EMBImputer(categories=[3]), "categories"),
        (ProximityImputer(trees=2.5), "trees"),
        (EnsembleImputer(combine="boosting"), "combine"),
        (EnsembleImputer(Ridge()), "imputer"),
        (BlendImputer(time=7), "no column 7"),
    ],
)
def test_a_bad_parameter_is_named(imputer, named):
    with pytest.raises(InputError, match=named):
        imputer.fit(np.eye(3))
