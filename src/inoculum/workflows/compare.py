"""`compare`: judge synthetic data against real data."""

from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import DataOptions, Task
from inoculum.core.parallel import workers
from inoculum.core.records import RecordSet
from inoculum.workflows.compare_records import ComparedRecords, compare_record_sets
from inoculum.workflows.compare_tables import TableComparison, compare_tables
from inoculum.workflows.loading import load


def compare(
    real: str | Path | RecordSet | pd.DataFrame,
    synthetic: str | Path | RecordSet | pd.DataFrame,
    out: str | Path | None = None,
    *,
    holdout: str | Path | pd.DataFrame | None = None,
    task: Task | None = None,
    device: str = "cpu",
    **options: Any,
) -> ComparedRecords | TableComparison:
    """Measure how like `real` the `synthetic` records or rows are, and what they are good for.

    Args:
        out: Folder for report.html and results.json.
        holdout: Real rows of a table that the synthesiser never saw.
        task: Whether the labels of records are `classes` or `numbers`; inferred by default.
        device: Where a neural autoencoder is refitted.
        options: The fields of `DataOptions`, which say how to read `real`.
    """
    settings = DataOptions(**options)
    out = None if out is None else Path(out)
    with workers(settings):
        loaded = load(real, settings, courses=False)
        if isinstance(loaded, RecordSet) and not isinstance(synthetic, pd.DataFrame):
            if holdout is not None:
                raise InputError(
                    "--holdout is for tables. For records, give the held-out ones as REAL."
                )
            origin = Path(real) if isinstance(real, str | Path) else Path("the real data")
            return compare_record_sets(loaded, origin, synthetic, out, task, device, settings)
        if isinstance(loaded, RecordSet) or isinstance(synthetic, RecordSet):
            raise InputError("Records cannot be compared with a table.\nGive two of one kind.")
        return compare_tables(loaded, synthetic, out, settings, holdout)
