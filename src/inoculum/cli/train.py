from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import DataOptions, Task


def command(
    data: Path,
    /,
    *,
    out: Path,
    recipe: Sequence[str] = (),
    task: Task | None = None,
    autoencoder: Literal["linear", "refined", "transformer"] | None = None,
    steps: int | None = None,
    device: str = "cpu",
    options: Annotated[DataOptions, FLAGS] = DataOptions(),
) -> None:
    """Compare recipes; save the best model and a truthful report.

    Args:
        data: A folder of labelled records, prepared records or a table.
        out: Folder for the report, the results and the model.
        recipe: MODEL or MODEL+SYNTHESISER, in place of the default recipes. May be repeated.
        task: What the target holds; inferred by default.
        autoencoder: The stage behind +latent-gaussian.
        steps: Training steps of a neural stage.
        device: Where a neural stage runs, such as cuda.
    """
    result = inoculum.train(
        data,
        out,
        recipe=recipe,
        task=task,
        autoencoder=autoencoder,
        steps=steps,
        device=device,
        **vars(options),
    )
    show(result, f"Open {out / 'report.html'}")
