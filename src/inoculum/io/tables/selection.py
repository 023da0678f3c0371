"""The options that name columns and rows of a table."""

from collections.abc import Iterable

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import TableOptions
from inoculum.data.roles import ROLES
from inoculum.io.selection import named_column
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import find_column, name_key


def columns_named(sheet: Sheet, texts: Iterable[str], option: str) -> list[str]:
    """Each text is a name, a range FIRST:LAST, or several of these with commas between."""
    names: list[str] = []
    for text in [texts] if isinstance(texts, str) else texts:
        if found := find_column(sheet.cells, text):
            names.append(found)
        elif "," in text:
            names += columns_named(sheet, text.split(","), option)
        else:
            ends = [
                named_column(sheet.cells, end, sheet.path, option) for end in text.split(":", 1)
            ]
            places = [sheet.cells.columns.get_loc(end) for end in ends]
            names += sheet.cells.columns[min(places) : max(places) + 1].tolist()
    return names


def given_roles(sheet: Sheet, options: TableOptions) -> dict[str, str]:
    """The roles that the user set. Several columns may share the role `batch`."""
    roles: dict[str, str] = {}
    for text in [options.role] if isinstance(options.role, str) else options.role:
        names, _, role = text.rpartition("=")
        if not names or name_key(role) not in ROLES:
            raise InputError(f"`--role {text}` is not COLUMN=ROLE.\nRoles are: {', '.join(ROLES)}.")
        roles |= dict.fromkeys(columns_named(sheet, [names], "`--role`"), name_key(role))
    if options.group:
        whole = find_column(sheet.cells, options.group)
        names = whole or options.group.replace("+", ",")
        roles |= dict.fromkeys(columns_named(sheet, [names], "`--group`"), "batch")
    if options.time:
        time = named_column(sheet.cells, options.time, sheet.path, "`--time`")
        # Samples that are grouped by their day have no course of time within a group.
        roles[time] = "batch" if roles.get(time) == "batch" else "time"
    times = [name for name, role in roles.items() if role == "time"]
    if len(times) > 1:
        raise InputError(f"{listed(times)} are all given as the time.\nName only one.")
    return roles


def used_columns(sheet: Sheet, options: TableOptions, needed: Iterable[str]) -> list[str]:
    wanted = set(columns_named(sheet, options.columns, "`--columns`") or sheet.cells)
    wanted = wanted - set(columns_named(sheet, options.ignore, "`--ignore`")) | set(needed)
    if not wanted:
        raise InputError(f"No column of {sheet.path} is left.\nCheck `--columns` and `--ignore`.")
    return [name for name in sheet.cells if name in wanted]
