"""What can be asked of `train`, `predict` and `demo`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Union

from inoculum.core.options import (
    OUTPUT,
    AutoencoderName,
    Between,
    Data,
    DataOptions,
    File,
    RunOptions,
    TrainingTask,
)

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from inoculum.models.recipe import Recipe
    from inoculum.training.model import Model

FALSE_ALARMS = 0.1


@dataclass(frozen=True)
class TrainRequest(DataOptions):
    """Compare recipes; save the best model and a truthful report.

    Args:
        data: A folder of labelled records, prepared records or a table; or several, the newest
            last. Samples of one label give a model of what is normal.
        out: Folder for the report, the results and the model.
        recipe: MODEL or MODEL+SYNTHESISER, in place of the default recipes; in Python, also your
            own scikit-learn estimator or `Recipe`. Of several, the first is kept unless another is
            clearly better.
        task: What the target holds, or `normal` if every sample is good; inferred by default.
        false_alarms: Share of ordinary samples that may be flagged as unfamiliar; 0.1 by default.
        mixtures: Also call mixtures of up to this many parts that were never measured.
        autoencoder: The stage behind +latent-gaussian.
        steps: Training steps of a neural stage.
        device: Where a neural stage runs, such as cuda.
    """

    data: Data | Sequence[Data]
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    recipe: Union[Sequence[Union[str, "BaseEstimator", "Recipe"]], "BaseEstimator", "Recipe"] = ()
    task: TrainingTask | None = None
    false_alarms: Annotated[float | None, Between(0.001, 0.5)] = None
    mixtures: Annotated[int | None, Between(2)] = None
    autoencoder: AutoencoderName | None = None
    steps: int | None = None
    device: str = "cpu"


@dataclass(frozen=True)
class PredictRequest(DataOptions):
    """Apply a saved model to new data.

    Here `--group` names the sets of replicates.

    Args:
        model: A model.inoculum that `train` wrote.
        data: Raw records, prepared records or a table.
        out: CSV file of predictions; a report is written beside it.
        coverage: Share of new samples whose prediction set or interval should hold the truth.
    """

    model: Union[Path, str, "Model"]
    data: Data
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    coverage: Annotated[float, Between(0.0001, 0.9999)] = 0.9


@dataclass(frozen=True)
class DemoRequest(RunOptions):
    """Simulate a small GC-IMS study and run the main job on its files.

    Args:
        out: Folder for the simulated files and the results.
    """

    out: File = field(default=Path("demo"), metadata=OUTPUT)
