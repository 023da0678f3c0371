"""The few plain sentences that sum up a study, in the terminal and atop its report."""

from collections.abc import Iterator

from inoculum.core.notes import counted, listed
from inoculum.quantification.concentrations import Concentrations
from inoculum.quantification.design import StudyDesign
from inoculum.quantification.differences import SIGNIFICANT, Differences
from inoculum.quantification.drift import QualityControl
from inoculum.quantification.peak_table import PeakTable

_ROLES = {"sample": "sample", "standard": "standard", "qc": "QC run", "blank": "blank"}


def opening(
    table: PeakTable,
    design: StudyDesign,
    found: Concentrations | None,
    quality: QualityControl | None,
    differences: Differences | None,
) -> Iterator[str]:
    runs, peaks = table.areas.shape
    roles = [
        counted(count, noun)
        for role, noun in _ROLES.items()
        if (count := table.has_role(role).sum())
    ]
    yield (
        f"{counted(peaks, 'peak')} {'was' if peaks == 1 else 'were'} measured in "
        f"{counted(runs, 'simulated run' if table.simulated else 'run')}"
        f"{': ' + ', '.join(roles) if roles[1:] else ''}."
    )
    if found:
        flagged = (found.flags[table.has_role("sample")] != "").to_numpy()
        yield f"Standards give the concentrations of {listed(found.values, 6)}." + (
            f" {flagged.sum():,} of the samples' {flagged.size:,} values are flagged."
            * bool(flagged.any())
        )
    if differences:
        yield _verdict(differences, design, peaks)
    if quality and (rsd := quality.peaks["qc_rsd"]).notna().any():
        corrected = quality.corrected.sum()
        how = f", after {corrected} were corrected for drift" if corrected else ""
        yield f"Between QC runs the median peak deviates by {rsd.median():.2g}%{how}."


def _verdict(differences: Differences, design: StudyDesign, peaks: int) -> str:
    table, found = differences.table, differences.found
    if table["q"].isna().all():
        return f"There are too few groups to tell whether any peak differs by {design.target}."
    if found.empty:
        return f"No peak differs by {design.target} more than chance allows (q < {SIGNIFICANT})."
    first, count = found.iloc[0], found["peak"].nunique()
    higher, lower = first[["label", "against"]].to_numpy()[:: 1 if first["fold_change"] > 1 else -1]
    fold = float(f"{2 ** abs(first['log2_fold_change']):.3g}")
    how = f"{fold:g} times as high in {higher} as in {lower}"
    if first["absent_in"]:
        how = f"which {higher} has and {lower} lacks"
    if not design.classes:
        how = f"{fold:g} times as high at {design.target} {higher} as at {lower}"
    return (
        f"{count:,} of the {counted(peaks, 'peak')} differ{'s' * (count == 1)} by "
        f"{design.target} (q < {SIGNIFICANT}). The clearest is {first['peak']}, {how}."
    )
