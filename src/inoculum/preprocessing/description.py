"""A reduction in plain sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from inoculum.preprocessing.plan import AxisPlan, Plan


def describe_reduction(settings: Mapping[str, Any]) -> list[str]:
    """`settings` is the `reduction` of a RecordSet."""
    if not settings:
        return []
    plan = Plan.from_settings(settings)
    lines = []
    if plan.channel:
        lines.append(f"The channel is {plan.channel}.")
    if plan.rip:
        where = "given as" if plan.fixed_rip else "found in each file, near"
        lines.append(
            f"Drift time is relative to the reactant ion peak ({where} {plan.rip.time:.2f} ms), "
            "which is removed."
        )
    lines += [_describe_axis(axis) for axis in plan.axes]
    if plan.baseline:
        lines.append(f"A baseline along {plan.axes[0].name} is subtracted.")
    return lines


def _describe_axis(plan: AxisPlan) -> str:
    axis = plan.axis
    unit = f" ({axis.unit})" if axis.unit else ""
    text = f"{axis.name}{unit} runs from {axis.values[0]:.4g} to {axis.values[-1]:.4g}"
    text += f" in {len(axis.values)} points"
    if plan.level:
        text += f", after db3 wavelet compression at level {plan.level}"
    if masks := plan.masks + plan.late_masks:
        spans = np.clip(masks, axis.values[0], axis.values[-1])
        text += "; masked: " + ", ".join(f"{low:.4g} to {high:.4g}" for low, high in spans)
    return f"The axis {text}."
