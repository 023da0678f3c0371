from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import DataOptions, Task


def command(
    real: Path,
    synthetic: Path,
    /,
    *,
    out: Path,
    holdout: Path | None = None,
    task: Task | None = None,
    device: str = "cpu",
    options: Annotated[DataOptions, FLAGS] = DataOptions(),
) -> None:
    """Judge synthetic data against real data.

    Args:
        real: A folder of records, prepared records or a table.
        synthetic: What `synthesize` or another program made like them.
        out: Folder for report.html and results.json.
        holdout: Real rows that the synthesiser never saw; for tables.
        task: What the labels of records hold; inferred by default.
        device: Where a neural autoencoder is refitted, such as cuda.
    """
    result = inoculum.compare(
        real, synthetic, out, holdout=holdout, task=task, device=device, **vars(options)
    )
    show(result, f"Open {out / 'report.html'}")
