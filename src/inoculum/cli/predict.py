from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import DataOptions


def command(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    coverage: float = 0.9,
    options: Annotated[DataOptions, FLAGS] = DataOptions(),
) -> None:
    """Apply a saved model to new data.

    Args:
        model: A model.inoculum that `train` wrote.
        data: Raw records, prepared records or a table.
        out: CSV file of predictions; a report is written beside it.
        coverage: Share of new samples whose prediction set or interval should hold the truth.
    """
    result = inoculum.predict(model, data, out, coverage=coverage, **vars(options))
    show(result, f"Wrote {out}")
