"""A table of runs, as `peaks` writes it: what tells of the injections, and not of the samples."""

from dataclasses import replace

from inoculum.core.notes import Decision, listed
from inoculum.data.vocabulary import names_a_dilution, run_order_candidates
from inoculum.io.tables.sheet import Sheet

_CONTROLS = ("standard", "blank", "qc")


def with_samples_only(sheet: Sheet, *, courses: bool) -> Sheet:
    """Standards are no samples. Nor, in a time course, are blanks and QC runs."""
    cells = sheet.cells
    if not {"file", "role"} <= set(cells) or not cells["role"].isin(["sample", *_CONTROLS]).all():
        return sheet
    of_injections = [*run_order_candidates(cells)[:1], *filter(names_a_dilution, cells)]
    if "run" in of_injections:  # which may as well be a run of the fermenter
        of_injections.remove("run")
    sheet = replace(sheet, roles=dict.fromkeys(of_injections, "identifier") | dict(sheet.roles))
    others = cells["role"].isin(_CONTROLS if courses else _CONTROLS[:1])
    if not others.any() or others.all():
        return sheet
    kinds = listed(cells["role"][others].unique())
    note = Decision(
        f"Rows that are no samples are left out: {others.sum()}, with the role {kinds}.",
        change="To keep them, give them the role sample.",
    )
    return replace(sheet, cells=cells[~others], notes=(*sheet.notes, note))
