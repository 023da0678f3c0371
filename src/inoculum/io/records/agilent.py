"""Agilent .D folders and their .ch, .ms and .uv files, through rainbow-api."""

from inoculum.core.errors import import_extra
from inoculum.data.records import Record
from inoculum.io.content import damage_reported
from inoculum.io.records.axes import minutes
from inoculum.io.records.reader import Format, RecordFile, pick_channel, trace


def _read(given: RecordFile) -> Record:
    """Each detector's file is a channel, the mass spectrometer's first. Spectra are summed."""
    path = given.path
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
        channel = pick_channel(detectors, given.options.channel, path)
        file = detectors[channel]
        header = {key: str(value) for key, value in file.metadata.items()}
        totals = file.data.sum(axis=1, dtype=float)
    return trace(minutes(file.xlabels, "min"), totals, channel, detectors, header)


AGILENT = Format((".d", ".ch", ".ms", ".uv"), _read, folders=True)
