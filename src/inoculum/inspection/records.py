"""What was read of records, as JSON-ready facts and as lines for people."""

from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.notes import listed
from inoculum.data.records import Record, RecordSet


def record_facts(record: Record) -> dict[str, Any]:
    values = record.values
    total = (
        values.sum(dtype=np.int64) if values.dtype.kind in "iu" else np.nansum(values, dtype=float)
    )
    return {
        "kind": record.kind,
        "shape": list(values.shape),
        "sum": _plain(total),
        "axes": [
            {
                "name": axis.name,
                "unit": axis.unit,
                "first": _plain(axis.values[0]),
                "last": _plain(axis.values[-1]),
            }
            for axis in record.axes
        ],
        "channel": record.channel,
        "channels": list(record.channels),
        "header": dict(record.header),
    }


def record_lines(record: Record) -> list[str]:
    shape = " x ".join(map(str, record.values.shape))
    lines = [f"{record.kind}, {shape} points"]
    for axis in record.axes:
        lines.append(f"  {axis.name:<16}{axis.values[0]:g} to {axis.values[-1]:g} {axis.unit}")
    finite = (
        record.values[np.isfinite(record.values)]
        if record.values.dtype.kind == "f"
        else record.values
    )
    if finite.size:
        lines.append(f"  {'intensity':<16}{finite.min():g} to {finite.max():g}")
    if len(record.channels) > 1:
        others = listed((name for name in record.channels if name != record.channel), 20)
        lines.append(f"  {'channel':<16}{record.channel}; `--channel` picks another: {others}")
    return [line.rstrip() for line in lines]


def study_facts(records: RecordSet) -> dict[str, Any]:
    samples = records.samples
    return {
        "kind": records.kind,
        "count": len(samples),
        "labels": _counts(samples["label"]),
        "groups": _counts(samples["group"]),
        "roles": _counts(samples["role"]),
        "unlabelled": int(((samples["label"] == "") & (samples["role"] == "sample")).sum()),
        "synthetic": int(samples["synthetic"].sum()),
    }


def study_lines(records: RecordSet) -> list[str]:
    facts = study_facts(records)
    lines = [f"{facts['count']} records of the kind {records.kind}."]
    for key in ("labels", "groups", "roles"):
        counts = [f"{name} ({count})" for name, count in facts[key].items()]
        if key != "roles" or len(counts) > 1:
            lines.append(f"  {len(counts)} {key}: {listed(counts, 12)}".rstrip(": "))
    return lines + [f"  {facts[key]} {key}" for key in ("unlabelled", "synthetic") if facts[key]]


def _counts(names: pd.Series) -> dict[str, int]:
    return names[names != ""].value_counts().sort_index().to_dict()


def _plain(number: Any) -> float | None:
    """JSON has no NaN."""
    return number.item() if np.isfinite(number) else None
