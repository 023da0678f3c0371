"""Which times a forecast starts from and reaches, and the limits of its values."""

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.data.parts import share_total
from inoculum.data.table import Roles
from inoculum.forecasting.condition import Condition
from inoculum.forecasting.grid import Course, latest_for, on_nodes, slack, usual_times, was_measured
from inoculum.forecasting.task import Setting


def whole_of(name: str, roles: Roles) -> float | None:
    """The whole of which this column is a part. Read counts are forecast in percent."""
    return share_total(roles) if name in roles.parts else None


def find_setting(
    past: list[Course],
    running: Course,
    roles: Roles,
    columns: list[str],
    design: list[str],
    condition: Condition | None,
    seed: int,
) -> Setting:
    nodes = usual_times(past)
    known = _known_nodes(nodes, running, roles)
    for watched in condition.columns if condition else ():
        measured = was_measured(past, nodes)[:, columns.index(watched)]
        nodes = _while_measured(watched, measured, nodes, known)
    head = running.until(latest_for(nodes, known - 1))
    return Setting(
        nodes,
        known,
        measured=~np.isnan(on_nodes([head], nodes)[0, :known]),
        categorical=np.isin(design, roles.categories),
        lowest=np.where(np.isin(columns, roles.amounts), 0, -np.inf),
        highest=np.array([whole_of(name, roles) or np.inf for name in columns]),
        parts=np.isin(columns, roles.parts) & set(roles.parts).issubset(columns),
        seed=seed,
    )


def _known_nodes(nodes: Vector, course: Course, roles: Roles) -> int:
    known = int(np.sum(nodes - slack(nodes)[0] <= course.times[-1])) if len(nodes) > 1 else 0
    if not 0 < known < len(nodes):
        span = f"from {nodes[0]:g} to {nodes[-1]:g}" if len(nodes) > 1 else "over no common span"
        raise InputError(
            f"The running batch was last sampled at {roles.time} {course.times[-1]:g}, and past "
            f"batches were sampled {span}.\nA forecast needs a sample within that span and "
            "before its end. Check that both tables count time alike."
        )
    return known


def _while_measured(name: str, measured: Vector, nodes: Vector, known: int) -> Vector:
    """A condition can be followed only as far as past batches measured its columns."""
    if not measured[known]:
        raise InputError(
            f"Past batches have no values of '{name}' around {nodes[known]:.3g}, the next time to "
            "forecast.\nGive `--until` a column that was measured throughout, or leave it out."
        )
    return nodes[: np.flatnonzero(measured)[-1] + 1]
