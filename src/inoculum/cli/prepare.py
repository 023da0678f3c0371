from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import RecordOptions


def command(
    data: Path, /, *, out: Path, options: Annotated[RecordOptions, FLAGS] = RecordOptions()
) -> None:
    """Read and reduce records once, for every other command.

    Args:
        data: A folder of records, or one file.
        out: FILE.nc for inoculum, or FILE.csv with a sample in each row for other software.
    """
    show(inoculum.prepare(data, out, **vars(options)), f"Wrote {out}")
