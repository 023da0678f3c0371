"""Replicates of one batch, which would pass for proof that batches hardly differ."""

from dataclasses import replace

import pandas as pd

from inoculum.data.roles import JOINT
from inoculum.data.table import Roles


def roles_of_means(frame: pd.DataFrame, roles: Roles, batch: str) -> Roles:
    """The roles once `batch` alone names a course, less the columns that name its replicates."""
    naming = str(roles.batch).split(JOINT)
    differs = frame.groupby(batch)[list(roles.constants)].nunique().gt(1).any()
    dropped = {*naming, *differs.index[differs].intersection(roles.categories)}
    numbers, categories, constants = (
        tuple(name for name in names if name not in dropped)
        for names in (roles.numbers, roles.categories, roles.constants)
    )
    return replace(roles, batch=batch, numbers=numbers, categories=categories, constants=constants)


def mean_of_replicates(frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    by_sample = frame.groupby([roles.batch, roles.time], dropna=False)
    means = by_sample[list(roles.numbers)].mean()
    return means.join(by_sample[list(roles.categories)].first()).reset_index()
