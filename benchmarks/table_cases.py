"""Real tables split into known and unseen batches, and what SDV makes of the known ones."""

import json
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from harness import DATA, RESULTS, peer
from sklearn.model_selection import GroupShuffleSplit

from inoculum.data.roles import assign_roles
from inoculum.data.table import Roles

# The time column, the column that utility predicts, and the columns left out.
TABLES = {
    "olives": ("day", "day", ["tank"]),
    "syncom": ("hour", "Butyrate", []),
    "ecoli": ("hour", "biomass", ["tryptophan", "ammonium"]),
    "coffee": (None, "cupper_points", []),
}
SEEDS = (11, 12, 13)
PEERS = ("ctgan", "tvae", "copula")
CACHE = RESULTS / "sdv"


@dataclass(frozen=True)
class Case:
    name: str
    seed: int
    known: pd.DataFrame
    unseen: pd.DataFrame
    time: str | None
    target: str

    @cached_property
    def roles(self) -> Roles:
        return assign_roles(self.known, self.time, "batch" if self.time else None)


def case(name: str, seed: int) -> Case:
    """The complete rows of a table, with three batches in ten set aside."""
    time, target, dropped = TABLES[name]
    table = pd.read_csv(DATA / "tables" / f"{name}.csv").drop(columns=dropped).dropna()
    if name == "olives":
        reads = table.loc[:, "Celerinatantimonas":"Other"]
        depth = reads.sum(axis=1)
        table = table.assign(**100 * reads.div(depth, axis=0))[depth >= 100]
    batches = table["batch"] if time else table.index
    splitter = GroupShuffleSplit(1, test_size=0.3, random_state=seed)
    known, unseen = (
        table.iloc[rows].reset_index(drop=True)
        for rows in next(splitter.split(table, groups=batches))
    )
    return Case(name, seed, known, unseen, time, target)


def sdv_rows(method: str, case: Case) -> tuple[pd.DataFrame, float]:
    """SDV's rows and its CPU seconds. They are slow to make, so they are kept between runs."""
    CACHE.mkdir(parents=True, exist_ok=True)
    source = CACHE / f"{case.name}-{case.seed}.csv"
    targets = {name: source.with_stem(f"{source.stem}-{name}") for name in PEERS}
    if not targets[method].with_suffix(".json").exists():
        case.known.to_csv(source, index=False)
        peer("sdv_tables", *(word for name in PEERS for word in (name, source, targets[name])))
    seconds = json.loads(targets[method].with_suffix(".json").read_text())["seconds"]
    return pd.read_csv(targets[method]), seconds
