"""Reading synthetic records back, onto the grid of the real ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.core.records import RecordSet
from inoculum.io.checksums import checksum
from inoculum.io.netcdf import is_prepared
from inoculum.io.study import list_samples
from inoculum.io.text import find_column
from inoculum.workflows.loading import load_records


def read_synthetic(
    data: str | Path | RecordSet, real: RecordSet, options: RecordOptions
) -> RecordSet:
    """Synthetic records on the grid of `real`. Options about the real sheet do not apply."""
    own = replace(options, samples=None, target=None, group=None, time=None, where=())
    made = _reduced_matrices(data, real, own) or load_records(data, own, real.reduction)
    if column := options.target and find_column(made.samples, options.target):
        made = replace(made, samples=made.samples.assign(label=made.samples[column]))
    return made


def _reduced_matrices(
    data: str | Path | RecordSet, real: RecordSet, options: RecordOptions
) -> RecordSet | None:
    """Ion-mobility records in matrix files are already reduced, and must not be again."""
    if real.kind != "ion-mobility" or isinstance(data, RecordSet) or is_prepared(Path(data)):
        return None
    listing = list_samples(Path(data), options)
    if listing.sources[0].read().kind == real.kind:
        return None
    values = [source.read().values for source in listing.sources]
    if any(matrix.shape != real.values.shape[1:] for matrix in values):
        raise InputError(
            f"{data} does not lie on the grid of the real records.\n"
            "Give records made from these, with the --crop and --level that were used."
        )
    stack = np.array(values, np.float32)
    digests = {source.name: checksum(source.path) for source in listing.sources}
    return RecordSet(stack, real.axes, real.kind, listing.samples, real.reduction, digests)
