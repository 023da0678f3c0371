"""Which records `peaks` takes as maps, and which as traces."""

from dataclasses import replace

import numpy as np

from inoculum.core.errors import FailedRunError
from inoculum.core.notes import Decision
from inoculum.data.mass_spectra import MassSpectra
from inoculum.data.records import Record
from inoculum.io.records.axes import names_time
from inoculum.io.records.ions import MASS_AXES


def measurable(record: Record, name: str) -> Record:
    """An ion-mobility map, or a trace that may have mass spectra.

    A compound absorbs in broad bands, so a diode array's map has no more peaks than its sum has.
    """
    if record.values.ndim == 1 or record.axes[1].name == "drift_time":
        return record
    time, second = record.axes
    if not names_time(f"{time.name} {time.unit}"):
        raise FailedRunError(
            f"{name} is a map of {time.name} by {second.name}, and nothing elutes along either.\n"
            "`peaks` takes chromatograms, GC-IMS runs and mass spectra; `train` takes any map."
        )
    trace = replace(
        record, values=np.nansum(record.values, axis=1), axes=(time,), kind="chromatogram"
    )
    if second.name in MASS_AXES:
        return replace(trace, spectra=MassSpectra.of_matrix(record.values, second.values))
    summed = Decision(
        f"The spectra are summed over {second.name}.",
        change="Of a diode array's own export, `--channel 254` picks one wavelength.",
    )
    return replace(trace, notes=(*record.notes, summed))
