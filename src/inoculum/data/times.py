"""Units of time, and lengths of time as people write them: `24 h`, `Day 3`, `3rd day`."""

import re

HOURS = {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "d": 24.0, "week": 168.0, "month": 730.5}

_SPELLINGS = {
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours hora horas heure heures stunde stunden",
    "d": "d day days dia dias día días jour jours tag tage giorno giorni",
    "week": "w wk wks week weeks",
    "month": "month months",
}
_UNIT_OF = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_TIME_WORDS = {"t", "tp", "time", "timepoint", "zeit", "tempo", "tiempo", "temps"}
_DURATION = re.compile(
    r"(?P<before>[^\W\d_]*)[ _]*(?P<number>-?\d{1,12}(?:[.,]\d{1,17})?)"
    r"(?:st|nd|rd|th)?[ _]*(?P<after>[^\W\d_]*)\.?"
)


def words_of(name: object) -> list[str]:
    """The lower-case words of a column's name, which may be in snake_case or camelCase."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", str(name)).lower())


def unit_in(name: str) -> str | None:
    """The unit of time that a column's name states, as a key of `HOURS`."""
    return next((_UNIT_OF[word] for word in reversed(words_of(name)) if word in _UNIT_OF), None)


def parse_duration(text: str) -> tuple[float, str | None] | None:
    """The number and unit in `text`, or None if it is no length of time. `T3` has no unit."""
    match = _DURATION.fullmatch(text.strip())
    if not match:
        return None
    before, after = match["before"].lower(), match["after"].lower()
    words = [word for word in (before, after) if word and word not in _TIME_WORDS]
    if len(words) > 1 or any(word not in _UNIT_OF for word in words) or before == "s":
        return None  # S01 names a sample, not a second
    return float(match["number"].replace(",", ".")), _UNIT_OF[words[0]] if words else None


def likeness_to_time(name: str) -> int:
    """How surely a column's name means the sampling time: from 0 for not at all, up to 4."""
    words = words_of(name)
    units = [word for word in words if word in _UNIT_OF]
    rest = set(words) - set(units) - {"of", "in", "point", "no", "number"}
    naming = rest & (_TIME_WORDS | {"elapsed", "eft", "age"})
    if rest - naming <= {"sampling", "sample", "fermentation", "culture", "incubation", "process"}:
        if naming and units:
            return 4
        if naming - {"t", "age"} or any(len(word) > 1 and word != "min" for word in units):
            return 3
        if name.strip() in {"t", "h", "d", "min"}:
            return 2
    if units and rest & {"since", "after", "post"}:
        return 4
    return int(bool(rest & {"date", "datetime", "timestamp", "datum", "fecha"}))
