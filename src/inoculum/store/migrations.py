"""Bringing the state of a stored step from an earlier version to today's.

The values here describe old files, so they never follow a constant that is retuned.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from inoculum.models.extrapolation import Edge, TargetRange
from inoculum.models.views import View

State: TypeAlias = dict[str, Any]


def from_format_1(settings: State, fitted: State) -> State:
    """Format 1 kept every attribute under its own name, and no constants. That is version 0."""
    return settings | {name.removesuffix("_"): value for name, value in fitted.items()}


def upgraded(step: str, state: State, version: int, current: int) -> State:
    for start in range(version, current):
        state = UPGRADES.get((step, start), dict)(state)
    return state


def _with(**constants: Any) -> Callable[[State], State]:
    return lambda state: state | constants


def _model(state: State) -> State:
    target_range = None
    if not state["classes"]:
        low, high = state["steps"][-1].limits_  # a quarter of the range past each end
        near = (high - low) / 6
        low, high = round(low + near, 12), high - near
        least = 0.0 if low >= 0 else -np.inf
        target_range = TargetRange((Edge(-1, low, least, low), Edge(1, high, np.inf, high)), near)
    return state | {"target_range": target_range, "origin": {}}


def _confidence(state: State) -> State:
    return {
        "inverse_temperature": state["sharpness"],
        "nonconformity": state["misfits"],
        "count": state["count"],
    }


def _novelty(state: State) -> State:
    return state | {"form": _VIEWS[state["view"]], "max_points": 20_000, "along_weight": 0.25}


def _ensemble(state: State) -> State:
    views = {name: units | {"form": _VIEWS[name]} for name, units in state.pop("views").items()}
    widths = {"linear": None, "wide": 2.0, "narrow": 0.5}
    members = [member | {"width": widths[member["kernel"]]} for member in state["members"]]
    return state | {"views": views, "members": members, "max_points": 20_000, "intercept": 10.0}


_VIEWS = {
    "plain": View("plain"),
    "arcsinh": View("arcsinh"),
    "root": View("root"),
    "autoscaled root": View("root", autoscaled=True),
    "band": View("band", knots=40),
    "relative": View("relative", knots=20),
    "coarse root": View("root", pooling=3),
    "coarse relative": View("relative", knots=20, pooling=3),
}

# By step, and the version that they start from. Steps inside a state have been upgraded and built.
UPGRADES: dict[tuple[str, int], Callable[[State], State]] = {
    ("model", 0): _model,
    ("confidence", 0): _confidence,
    ("novelty", 0): _novelty,
    ("table-encoder", 0): _with(max_levels=30),
    ("registration", 0): _with(
        blocks=40,
        max_slope=0.25,
        guide_rows=1500,
        guide_columns=12,
        knot_rows=25,
        quiet=0.1,
        pull=0.01,
    ),
    ("ensemble-classifier", 0): _ensemble,
    ("ensemble-regressor", 0): _ensemble,
    ("band-autoregression", 0): _with(baseline_blocks=20, floor=0.3),
    ("shift-matched-classifier", 0): _with(shifts_a_turn=6),
}
