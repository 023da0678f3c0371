"""Agilent .D folders and their .ch, .ms and .uv files, through rainbow-api."""

from pathlib import Path

from inoculum.core.errors import import_extra
from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.content import damage_reported
from inoculum.io.records.trace import minutes, pick_channel, trace


def read_agilent(path: Path, options: RecordOptions) -> Record:
    """Each detector's file is a channel, the mass spectrometer's first. Spectra are summed."""
    agilent = import_extra("rainbow.agilent", "agilent", f"Reading {path}")
    with damage_reported(path, "Agilent data"):
        if path.is_dir():
            files = agilent.read(str(path)).datafiles
        else:
            files = [agilent.chemstation.parse_file(str(path))]
        if None in files:
            raise ValueError("its version is unknown")
        files.sort(key=lambda file: (file.detector != "MS", file.name))
        # A lone file is named for its sample, which says nothing about the channel.
        detectors = {x.name if path.is_dir() else x.detector or "signal": x for x in files}
        channel = pick_channel(detectors, options.channel, path)
        file = detectors[channel]
        header = {key: str(value) for key, value in file.metadata.items()}
        totals = file.data.sum(axis=1, dtype=float)
    return trace(minutes(file.xlabels, "min"), totals, channel, detectors, header)
