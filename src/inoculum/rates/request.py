"""What can be asked of `kinetics`."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated

from inoculum.core.options import OUTPUT, Between, File, TableData, TableOptions


@dataclass(frozen=True)
class KineticsRequest(TableOptions):
    """Give each batch's lag, greatest rate and plateau, and the effect of the design on them.

    Args:
        table: Batches sampled over time.
        out: Folder for batches.csv, effects.csv, report.html and results.json.
        until: A condition whose time to give, such as "pH < 4.6".
        blank: What the medium alone reads, to subtract from biomass for the specific growth rate.
        coverage: Share of true values that the intervals should hold.
        keep_outliers: Also fit the values that look like typos or bubbles.
    """

    table: TableData
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    until: str | None = None
    blank: float = 0.0
    coverage: Annotated[float, Between(0.5, 0.99)] = 0.95
    keep_outliers: bool = False
