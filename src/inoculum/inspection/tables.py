"""What was read and inferred, for `inspect`."""

from typing import Any

from inoculum.core.notes import listed, texts
from inoculum.data.roles import role_names
from inoculum.data.table import Table


def describe_table(table: Table) -> dict[str, Any]:
    frame, roles = table.frame, table.roles
    gaps = frame.isna().sum()
    return {
        "kind": "table",
        "shape": list(frame.shape),
        "columns": list(frame),
        "roles": column_roles(table),
        "time": roles.time,
        "time_unit": table.time_unit,
        "batch": roles.batch,
        "batches": int(frame[roles.batch].nunique()) if roles.batch else None,
        "constants": list(roles.constants),
        "total": roles.total,
        "gaps": {name: int(count) for name, count in gaps[gaps > 0].items()},
        "synthetic_rows": int(table.synthetic.sum()),
        "filled_cells": int(table.filled.to_numpy().sum()),
        "notes": texts(table.notes),
    }


def column_roles(table: Table) -> dict[str, str]:
    role_of = role_names(table.roles)
    return {name: role_of[name] for name in table.frame}


def table_summary(table: Table) -> str:
    frame, roles = table.frame, table.roles
    by_role: dict[str, list[str]] = {"time": [], "batch": []}
    for name, role in column_roles(table).items():
        by_role.setdefault(role, []).append(name)
    remarks = {"constant": "the same throughout a batch", "amount": "never negative"}
    if roles.time:
        span = f"{frame[roles.time].min():g} to {frame[roles.time].max():g}"
        remarks["time"] = f"{span} {table.time_unit or ''}".strip()
    if roles.batch:
        remarks["batch"] = f"{frame[roles.batch].nunique()} in all"
    if roles.has_reads:
        depth = frame[list(roles.parts)].sum(axis=1, min_count=1)
        remarks["part"] = f"read counts, {depth.min():,.0f} to {depth.max():,.0f} a sample"
    elif roles.parts:
        remarks["part"] = f"they sum to {roles.total:g}"

    lines = [f"A table of {len(frame)} rows and {frame.shape[1]} columns."]
    for role, names in by_role.items():
        remark = f" ({remarks[role]})" if names and role in remarks else ""
        lines.append(f"  {role:<11}{listed(names, 12) or 'none'}{remark}")
    gaps = frame.isna().sum().loc[lambda count: count > 0].sort_values(ascending=False)
    if len(gaps):
        lines.append(
            f"{gaps.sum()} cells are empty: {listed(f'{n} ({c})' for n, c in gaps.items())}."
        )
    if table.synthetic.any():
        lines.append(f"{table.synthetic.sum()} rows are marked as synthetic.")
    return "\n".join([*lines, *texts(table.notes), "`--role` COLUMN=ROLE changes a role."])
