from json import dumps
from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import DataOptions


def command(
    data: Path,
    /,
    *,
    json: bool = False,
    plot: Path | None = None,
    write_samples: Path | None = None,
    options: Annotated[DataOptions, FLAGS] = DataOptions(),
) -> None:
    """Show what was read and inferred.

    Args:
        data: A record, a folder of records, prepared records or a table.
        json: Print the facts as JSON, for other programs.
        plot: PNG file to draw the data in.
        write_samples: Draft a sample sheet in this .csv or .xlsx file.
    """
    result = inoculum.inspect(data, plot=plot, write_samples=write_samples, **vars(options))
    if json:
        print(dumps(result.facts, indent=2))
    else:
        show(result, *(f"Wrote {path}" for path in (plot, write_samples) if path))
