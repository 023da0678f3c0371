"""What can be asked of `compare`."""

from dataclasses import KW_ONLY, dataclass, field

from inoculum.core.options import OUTPUT, Data, DataOptions, File, TableData, TaskName


@dataclass(frozen=True)
class CompareRequest(DataOptions):
    """Judge synthetic data against real data.

    The shared options say how to read the real data.

    Args:
        real: A folder of records, prepared records or a table.
        synthetic: What `synthesize` or another program made like them.
        out: Folder for report.html and results.json.
        holdout: Real rows that the synthesiser never saw; for tables.
        task: What the labels of records hold; inferred by default.
        device: Where a neural autoencoder is refitted, such as cuda.
    """

    real: Data
    synthetic: Data
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    holdout: TableData | None = None
    task: TaskName | None = None
    device: str = "cpu"
