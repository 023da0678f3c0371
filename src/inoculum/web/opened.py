"""Data as the commands will read it, with the user's edits, but without reducing a whole study."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Finding, Note, choices_in, counted
from inoculum.core.options import DataOptions
from inoculum.data.records import HEADER, Record, RecordSet
from inoculum.data.table import Table
from inoculum.io.content import file_of
from inoculum.io.reach import reached
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.reading_file import with_reading
from inoculum.io.records.recognition import holds_records
from inoculum.io.tables.loading import load_table
from inoculum.io.text import find_column
from inoculum.preprocessing.plan import describe_reduction, plan_reduction
from inoculum.quantification.runs import Runs
from inoculum.web.edits import Edits
from inoculum.web.questions import Traits

_MOVED = Finding(
    "file-changed",
    "The file has changed since you marked its rows.",
    "So its tables, headers and left-out rows were found afresh.",
)


@dataclass(frozen=True)
class Opened:
    """A `table`; or `runs`, and the `first` of them; or neither, and an `error`.

    Records that can be listed but not reduced have an error too.
    """

    edits: Edits
    options: DataOptions
    is_records: bool = False
    table: Table | None = None
    runs: Runs | None = None
    first: Record | None = None
    notes: Sequence[Note] = ()
    error: InputError | None = None

    @property
    def path(self) -> Path:
        return self.edits.data

    @property
    def columns(self) -> list[str]:
        if self.table:
            return list(self.table.frame)
        return list(self.runs.samples.select_dtypes(exclude="bool")) if self.runs else []

    @property
    def target(self) -> str | None:
        """The column of labels, if there is just one that could be."""
        if self.table:
            categories = self.table.roles.categories
            only = categories[0] if len(categories) == 1 else None
            return find_column(self.table.frame, "label") or only
        is_labelled = self.runs and (self.runs.samples["label"] != "").any()
        return self.options.target or ("label" if is_labelled else None)

    @property
    def choices(self) -> dict[str, list[str]]:
        """What the data allows for some options."""
        choices = dict.fromkeys(("group", "time", "columns", "ignore"), self.columns)
        places = (self.table.roles.batch,) if self.table else ("file", "group", "role", "date")
        targets = [x for x in self.columns if x not in places and not x.startswith(HEADER)]
        return choices | {"target": targets}

    @property
    def traits(self) -> Traits | None:
        """None unless questions can be asked."""
        if self.table:
            return _table_traits(self.table)
        if not (self.runs and self.first):
            return None
        samples, first = self.runs.samples, self.first
        return Traits(
            samples=len(samples),
            labels=samples["label"][samples["label"] != ""].nunique(),
            targets=sum((samples[name] != "").any() for name in self.choices["target"]),
            has_peaks=bool(RecordSet(first.values[None], first.axes, first.kind, samples).drifts),
        )

    @property
    def summary(self) -> list[str]:
        if self.table:
            return _table_summary(self.table)
        if not self.runs:
            return []
        samples = self.runs.samples
        facts = [counted(len(samples), "simulated " * self.runs.simulated + "record")]
        if self.first:
            facts.append(
                " \N{MULTIPLICATION SIGN} ".join(f"{n:,}" for n in self.first.values.shape)
            )
            facts[-1] += " points"
        for name in ("label", "group"):
            facts.append(counted(samples[name][samples[name] != ""].nunique(), name))
        roles = samples["role"][samples["role"] != "sample"].value_counts()
        return facts + [counted(n, role.replace("qc", "QC run")) for role, n in roles.items()]


def open_data(path: Path) -> Opened:
    opened = Opened(Edits(path), DataOptions())
    try:
        if not file_of(reached(path)).exists():
            raise InputError(f"{path} does not exist.\nIt may have been moved or renamed.")
        options = with_reading(DataOptions(**opened.edits.in_force), path)
        opened = replace(opened, options=options)
        opened = replace(opened, is_records=is_prepared(path) or holds_records(path, options))
        return _with_runs(opened) if opened.is_records else _with_table(opened)
    except InputError as error:
        return replace(opened, error=error)
    except OSError as error:
        return replace(opened, error=InputError(f"{error}\nCheck the path and its permissions."))


def edited(opened: Opened, edit: Callable[[], object]) -> Opened:
    """The data after an edit. One that makes it unreadable is taken back, and raises why."""
    with opened.edits.undone_on_error():
        edit()
        after = open_data(opened.path)
        is_question = after.error and len(choices_in(after.error.message)) > 1
        if after.error and not (opened.error or is_question):
            raise after.error
    return after


def _with_table(opened: Opened) -> Opened:
    edits, notes = opened.edits, []
    # The areas of blocks would leave out the rows that were added since.
    if edits.reading.blocks and edits.is_older_than(file_of(opened.path), "reading"):
        edits.set_blocks(())
        notes.append(_MOVED)
    table = load_table(opened.path, opened.options, courses=False)
    return replace(opened, table=table, notes=[*notes, *table.notes])


def _with_runs(opened: Opened) -> Opened:
    runs = Runs.of(opened.path, replace(opened.options, crop=(), mask=()))
    opened = replace(opened, runs=runs, notes=runs.notes)
    try:
        first = _first_sound(runs)
        opened = replace(opened, first=first)
        reduction = runs.reduction
        if not is_prepared(opened.path):
            reduction = plan_reduction(first, "the first record", opened.options).settings()
    except InputError as error:
        return replace(opened, error=error)
    notes = [*runs.notes, *first.notes, *describe_reduction(reduction)]
    return replace(opened, notes=list(dict.fromkeys(notes)))


def _first_sound(runs: Runs) -> Record:
    """One failed run need not stop the others."""
    for source in runs.sources[:-1]:
        with suppress(FailedRunError):
            return source.read()
    return runs.sources[-1].read()


def _table_traits(table: Table) -> Traits:
    frame, roles = table.frame, table.roles
    return Traits(
        samples=len(frame),
        labels=max((frame[name].nunique() for name in roles.categories), default=0),
        targets=len(roles.measures) - 1,
        has_gaps=bool(frame[roles.measures].isna().any(axis=None)),
        batches=(frame[roles.batch].nunique() if roles.batch else 1) if roles.time else 0,
    )


def _table_summary(table: Table) -> list[str]:
    frame, roles = table.frame, table.roles
    facts = [counted(len(frame), "sample"), counted(frame.shape[1], "column")]
    if roles.batch:
        facts.append(counted(frame[roles.batch].nunique(), "batch", "batches"))
    if roles.time:
        times, unit = frame[roles.time], table.time_unit or ""
        facts.append(
            f"time from {round(times.min(), 2):g} to {round(times.max(), 2):g} {unit}".strip()
        )
    return [*facts, counted(int(frame[roles.measures].isna().sum(axis=None)), "gap")]
