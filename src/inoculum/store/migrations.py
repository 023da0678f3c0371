"""Bringing the state of a stored step from an earlier version to today's.

The values here describe old files, so they never follow a constant that is retuned.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from inoculum.core.disclosure import digest
from inoculum.models.extrapolation import Edge, TargetRange
from inoculum.models.views import SignalView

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
        low, high = (0.0 if abs(low + near) < 1e-9 * near else low + near), high - near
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
    """The known scores were those of samples, and a square along their axes counted a quarter."""
    form, usual = _VIEWS[state["view"]], state["axes"]
    return state | {"form": form, "usual": usual, "weights": 0.25, "max_points": 20_000}


def _table_encoder(state: State) -> State:
    digests = {name: list(map(digest, levels)) for name, levels in state.pop("levels").items()}
    return state | {"level_digests": digests, "max_levels": 30}


def _ensemble(state: State) -> State:
    """Each member had a kernel of 10 + 2 k(x, centre), and a dual coefficient for each centre."""
    views, level = {}, state["level"]
    for name, units in state["views"].items():
        centres = (_VIEWS[name].features(state["centres"]) - units["mean"]) * units["factor"]
        linear, nodes = np.zeros((len(centres), len(level))), []
        for member in (member for member in state["members"] if member["view"] == name):
            dual = member["share"] * member["dual"]
            level = level + 10 * dual.sum(axis=0)
            if member["kernel"] == "linear":
                linear += 2 * dual
            else:
                nodes.append(({"wide": 2.0, "narrow": 0.5}[member["kernel"]], 2 * dual))
        views[name] = units | {"form": _VIEWS[name], "slopes": centres.T @ linear, "nodes": nodes}
    del state["members"]
    return state | {"views": views, "level": level, "max_points": 20_000}


_VIEWS = {
    "plain": SignalView("plain"),
    "arcsinh": SignalView("arcsinh"),
    "root": SignalView("root"),
    "autoscaled root": SignalView("root", autoscaled=True),
    "band": SignalView("band", knots=40),
    "relative": SignalView("relative", knots=20),
    "coarse root": SignalView("root", pooling=3),
    "coarse relative": SignalView("relative", knots=20, pooling=3),
}

# By step, and the version that they start from. Steps inside a state have been upgraded and built.
UPGRADES: dict[tuple[str, int], Callable[[State], State]] = {
    ("model", 0): _model,
    ("model", 1): lambda state: state | {"origin": state["origin"] | {"false_alarms": 0.1}},
    ("confidence", 0): _confidence,
    ("novelty", 0): _novelty,
    ("table-encoder", 0): _table_encoder,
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
