"""What the words in a column's name suggest: a time, a batch, a replicate, a name or a remark.

Words are the weaker evidence. Where the values can settle a question, they do.
"""

import re
import unicodedata
from collections.abc import Iterable

HOURS = {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "d": 24.0, "week": 168.0, "month": 730.5}

_SPELLINGS = {
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours hora horas heure heures stunde stunden uur saat godz",
    "d": "d day days dia dias día días jour jours tag tage giorno giorni dag dagen dagar dage "
    "dzień dni gün hari ngày päivä vrk",
    "week": "w wk wks week weeks woche wochen semana semanas semaine semaines settimana",
    "month": "month months",
}
_UNIT_OF = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
TIME_WORDS = {"t", "tp", "time", "timepoint", "zeit", "tempo", "tiempo", "temps", "tijd", "czas"}
DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha"}
# In order of preference.
BATCH_WORDS = (
    *("batch", "group", "fermentation", "fermenter", "fermentor", "reactor", "bioreactor"),
    *("vessel", "tank", "flask", "barrel", "vat", "jar", "run", "lot", "series", "subject"),
    *("patient", "donor", "animal", "participant", "volunteer", "mouse"),
    *("culture", "experiment", "trial", "ansatz", "versuch", "reaktor", "lote", "ferment"),
    *("charge", "partie", "sud", "lotto", "cuve", "proband"),
)
_GOOD_WORDS = {"good", "normal", "ok", "healthy", "clean", "golden", "pass", "passed"}
_FILLERS = {"id", "no", "nr", "number", "name", "code", "plate"}
_REPLICATE_WORDS = {"replicate", "rep", "repeat", "replication", "bottle", "well"}
_CONTAINER_WORDS = {"sample", "tube", "vial", "barcode", "serial", "charge"}
_ID_WORDS = {"id", "sample", "sampleid", "index", "no", "nr", "number", "row", "unnamed", "column"}
_SAMPLE_WORDS = {
    *("sample", "specimen", "probe", "muestra", "échantillon", "campione", "amostra"),
    *("id", "sampleid", "samplename", "name", "code", "no", "nr", "number"),
}
_ORDER_WORDS = {"order", "runorder", "injectionorder", "sequence", "seq", "reihenfolge"}
_RUN_WORDS = {"run", "injection", "inj", "acquisition", "analysis", "measurement"}
_REMARK_WORDS = {
    *("note", "notes", "comment", "comments", "remark", "remarks"),
    *("bemerkung", "bemerkungen", "anmerkung", "kommentar"),
}
# The words of each set tell apart amounts of one thing, of which one cannot exceed another.
_BOUNDS = (
    {"total", "free", "viable", "live", "dead", "residual", "net", "gross"},
    {"dry", "wet", "fresh"},
    {"min", "minimum", "mean", "avg", "average", "max", "maximum", "peak", "low", "high"},
    {"start", "initial", "original", "before", "in", "end", "final", "after", "out", "residual"},
)
_RUNNING_WORDS = {"cumulative", "cumulated", "cum", "cumul", "accumulated", "added", "fed"}
_CONDITION_WORDS = {"ph", "temp", "temperature"}
_SUBJECT = re.compile(r"(subject|patient|donor|animal|mouse|tank|vessel)\W?_?(id|no|nr)?", re.I)
_NUISANCE = re.compile(
    r"batch|operator|analyst|instrument|machine|plate|session|sequence|^lot"
    r"|^((gc|lc|hplc|run|acquisition)[\W_]*)?(column|method|program(me)?|detector)$",
    re.I,
)
GAP = re.compile(
    r"|[-\u2013\u2014.?*/]+|n[./]? ?[amt]\.?|nan|null|none|missing|lost|-?inf|#[a-z/0]+[!?]?"
    r"|n\. ?b\.|k\. ?a\."
    r"|not (?:measured|determined|available|applicable|tested|collected|provided|analy[sz]ed)",
    re.IGNORECASE,
)
_LIMIT = r"l?\.?[lu]?\.?o\.?[dq]\.?|m?[dqr]l|(?:detection|quantification) limit"
BELOW = re.compile(
    rf"(?:(?:<=?|\u2264|below|under|b) ?)?(?:{_LIMIT})|n\.? ?[dq]\.?|n/d|n\.n\.|b\.d\.(?:l\.)?"
    r"|< ?(?:bg|nw?g)|not detected|undetected|traces?|tr\.?|no growth",
    re.IGNORECASE,
)
ABOVE = re.compile(rf"(?:>=?|\u2265|above) ?(?:{_LIMIT})|tntc|over|overflow|ovrflw", re.IGNORECASE)
WELL = re.compile(r"([A-P])0?([1-9]|1\d|2[0-4])")
DITTO = re.compile(r"-? ?(?:[\"\u3003\u201d\u201e]|''|//) ?-?|ditto|dito|idem", re.IGNORECASE)
AVERAGE = re.compile(r"means?|averages?|avg|median|geomean|mittel(?:wert)?|mw", re.IGNORECASE)
SUMMARY = re.compile(
    rf"{AVERAGE.pattern}|(?:grand )?totals?|sum|s\.?d|st\.? ?dev|std|sem?|cv|rsd"
    r"|min(?:imum)?|max(?:imum)?|p[- ]?values?|[lh]sd|varian(?:ce|z)|iqr"
    r"|standard (?:deviation|error)|summe|gesamt|stabw|standardabweichung",
    re.IGNORECASE,
)
_MEASURE = re.compile(
    r"(?<![a-z])(?:ph|od|abs(?:orbance)?|[grcy]fp|mcherry|rfu|rlu|fluor\w*|lum\w*|cfu|brix|temp\w*"
    r"|optical density|a\d{3}|\w{3,}(?:ose|ate|ol|ine)|acid\w*|sugars?|biomass|co2|\d{3} ?nm)"
    r"(?![a-z])"
    r"|[mu\u00b5]?g/\w|%|^\d{3}$",
    re.IGNORECASE,
)
_BIOMASS = re.compile(
    r"(?<![a-z])(?:od|abs(?:orbance)?|a ?(?:5[4-9]|6\d)\d|vcd|tcd|[dw]cw|cd[wm]|bt[sm]|cells?|kbe"
    r"|ufc|ntu|dry.?(?:weight|mass|cell)|optical.?density|(?:back)?scatter\w*|growth)(?![a-z])"
    r"|biomas|cfu|turbid|^(?:x|6\d\d|value)(?![a-z\d])",
    re.IGNORECASE,
)
_NO_MEASURE = {
    "control",
    "replicate",
    "isolate",
    "substrate",
    "duplicate",
    "triplicate",
    "protocol",
}
_VARIABLE_WORDS = {
    *("parameter", "variable", "analyte", "compound", "metabolite", "substance", "feature"),
    *("measure", "measurement", "component", "peak", "analysis", "property", "attribute"),
}
_UNIT_WORDS = {"unit", "units", "uom", "einheit", "unité", "unidad", "unità", "eenheid"}
_VALUE_WORDS = {
    *("value", "result", "reading", "amount", "concentration", "conc"),
    *("wert", "messwert", "ergebnis", "valeur", "résultat", "valor", "resultado", "valore"),
}
_DESIGN_WORDS = {
    *("label", "class", "treatment", "strain", "medium", "variety", "type", "condition", "dose"),
    *("level", "species", "genotype", "starter", "recipe", "formulation", "stage", "phase"),
    *("method", "grade", "score", "category", "behandlung", "stamm"),
}
_NEVER_ZERO = re.compile(
    r"^(?:(?:relative |rel\. )?density|dichte|sg|aw)(?![a-z])(?!.*(?:cell|cfu))|gravity", re.I
)
_SETTING = re.compile(
    r"[(\[/\u00b0]|conc|konz|dilut|dosis|depth|wavel|salt|nacl|ratio|speed"
    r"|(?<![a-z])(?:[mu\u00b5nc]m|[mu\u00b5k]?[gl]|pp[mb]|rpm|pct|percent)$",
    re.IGNORECASE,
)
_START = re.compile(r"start|begin|inocul|pitch|inicio|d[e\u00e9]but|anstell|(?<![a-z])t0", re.I)
_DURATION = re.compile(
    r"(?P<before>[^\W\d_]*)[ _]*(?P<number>-?\d{1,12}(?:[.,]\d{1,17})?)"
    r"(?:st|nd|rd|th)?[ _]*(?P<after>[^\W\d_]*)\.?"
)
_DILUTION = re.compile(
    r"(sample|fold)?(dil|dilution|diluted|df|verd(u|ue|\u00fc)nnungs?)(fa[ck]tor)?(x|fold)?"
)


def words_of(name: object) -> list[str]:
    """The lower-case words of a column's name, which may be in snake_case or camelCase."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", str(name)).lower())


def name_key(name: object) -> str:
    """What is left of a name when case, spaces and underscores do not count."""
    return "".join(unicodedata.normalize("NFKC", str(name)).split()).replace("_", "").casefold()


def unit_in(name: str) -> str | None:
    """The unit of time that a column's name states, as a key of `HOURS`."""
    return next((_UNIT_OF[word] for word in reversed(words_of(name)) if word in _UNIT_OF), None)


def parse_duration(text: str) -> tuple[float, str | None] | None:
    """The number and unit in `text`, or None if it is no length of time. `T3` has no unit."""
    match = _DURATION.fullmatch(text.strip())
    if not match:
        return None
    before, after = match["before"].lower(), match["after"].lower()
    words = [word for word in (before, after) if word and word not in TIME_WORDS]
    if len(words) > 1 or any(word not in _UNIT_OF for word in words) or before == "s":
        return None  # S01 names a sample, not a second
    return float(match["number"].replace(",", ".")), _UNIT_OF[words[0]] if words else None


def likeness_to_time(name: str) -> int:
    """How surely a column's name means the sampling time: from 0 for not at all, up to 4."""
    words = words_of(name)
    units = [word for word in words if word in _UNIT_OF]
    rest = set(words) - set(units) - {"of", "in", "point", "no", "number"}
    naming = rest & (TIME_WORDS | {"elapsed", "eft", "age"})
    if rest - naming <= {"sampling", "sample", "fermentation", "culture", "incubation", "process"}:
        if naming and units:
            return 4
        if naming - {"t", "age"} or any(len(word) > 1 and word != "min" for word in units):
            return 3
        if name.strip() in {"t", "h", "d", "min"}:
            return 2
    if units and rest & {"since", "after", "post"}:
        return 4
    return int(bool(rest & DATE_WORDS))


def hints_at_time(name: str) -> bool:
    """Whether a column may be the time, should its values bear that out: `exp_time`, `Dauer (h)`.

    A name in a script of which no word is known may be anything.
    """
    words = words_of(name)
    if re.search(r"/|-1|\u207b|\bper\b", name):
        return False  # a rate
    is_foreign = len("".join(words)) > 1 and not any(re.search("[a-z]", word) for word in words)
    is_timed = any(len(word) > 1 and (word in TIME_WORDS or word in _UNIT_OF) for word in words)
    return is_foreign or is_timed or bool(re.search(r"[(\[_][hds][)\]]?$", name))


def time_candidates(names: Iterable[str]) -> list[str]:
    """The names that could mean the sampling time, likeliest first."""
    return sorted(filter(likeness_to_time, names), key=lambda name: -likeness_to_time(name))


def names_a_batch(name: str) -> bool:
    words = set(words_of(name)) - _FILLERS
    return bool(words) and words <= set(BATCH_WORDS)


def names_the_good(name: str) -> bool:
    """Whether a file, a folder or a value is called good: `good_batches`, but not `good_bad`."""
    words = {word for word in words_of(name) if not word.isdigit()}
    others = {"data", *(x + end for x in ("batch", "run", "sample") for end in ("", "s", "es"))}
    return bool(words & _GOOD_WORDS) and words <= _GOOD_WORDS | others


def names_a_replicate(name: str) -> bool:
    return bool(_REPLICATE_WORDS & set(words_of(name)))


def names_a_sample(name: str) -> bool:
    """Such as `sample`, `Sample name` or `ID`, but not `sample weight`."""
    words = set(words_of(name))
    return bool(words) and words <= _SAMPLE_WORDS


def names_an_identifier(name: object) -> bool:
    words = words_of(name)
    return bool(words) and (set(words) <= _ID_WORDS or words[-1] == "id")


def run_order_candidates(names: Iterable[str]) -> list[str]:
    """The names that could mean the order of the runs, likeliest first."""
    words = {name: set(words_of(name)) - {"no", "nr", "number", "of"} for name in names}
    found = [name for name, own in words.items() if own and own <= _ORDER_WORDS | _RUN_WORDS]
    return sorted(found, key=lambda name: (not words[name] & _ORDER_WORDS, "run" in words[name]))


def names_a_dilution(name: object) -> bool:
    return bool(_DILUTION.fullmatch("".join(words_of(name))))


def names_a_key(name: str) -> bool:
    """Whether a column says which sample a row is, and so measures nothing."""
    kinds = (likeness_to_time, names_a_batch, names_a_replicate, names_an_identifier)
    return any(names(name) for names in kinds)


def names_remarks(name: object) -> bool:
    return bool(_REMARK_WORDS & set(words_of(name)))


def names_a_condition(name: object) -> bool:
    """Such as pH: it is no amount, whatever its values, and cannot be absent."""
    return bool(_CONDITION_WORDS & set(words_of(name)))


def names_bounds(first: str, second: str) -> bool:
    """Whether they name one quantity, whole and in part or early and late, as in free and total."""
    words = set(words_of(first)), set(words_of(second))
    for bounds in _BOUNDS:
        fewer, more = sorted((own - bounds for own in words), key=len)
        if (words[0] ^ words[1]) & bounds and (fewer == more or (fewer and fewer < more)):
            return True
    return False


def names_a_running_total(name: str) -> bool:
    return bool(_RUNNING_WORDS & set(words_of(name)))


def can_be_absent(name: str) -> bool:
    """Whether `n.d.` could mean that there was none, which it cannot for a pH or a density."""
    return not (names_a_condition(name) or _NEVER_ZERO.search(name))


def names_a_measure(name: str) -> bool:
    return bool(_MEASURE.search(name)) and not _NO_MEASURE & set(words_of(name))


def names_biomass(name: str) -> bool:
    """An amount of cells. A plate reader's unnamed `value` usually is one."""
    return bool(_BIOMASS.search(name))


def names_variables(name: str) -> bool:
    """Whether a heading says that the cells under it name what was measured."""
    return any(word.removesuffix("s") in _VARIABLE_WORDS for word in words_of(name))


def names_a_unit(name: str) -> bool:
    return bool(_UNIT_WORDS & set(words_of(name)))


def names_a_value(name: str) -> bool:
    """Such as `Result (mg/L)`, which leaves it to another column to say of what."""
    words = set(words_of(re.sub(r"[(\[].*", "", name))) - {"measured"}
    return bool(words) and words <= _VALUE_WORDS


def names_a_design(name: str) -> bool:
    """What was done to a sample, which a model may learn from, unlike a batch."""
    return bool(_DESIGN_WORDS & set(words_of(name)))


def names_a_setting(name: str) -> bool:
    """What is varied in a series as time is: anything with a unit, a dilution, a depth."""
    return bool(_SETTING.search(name))


def names_a_start(name: str) -> bool:
    return bool(_START.search(name))


def is_limit_word(cell: str) -> bool:
    return bool(BELOW.fullmatch(cell) or ABOVE.fullmatch(cell))


def shared_stem(names: Iterable[str]) -> str | None:
    """What is left of names that differ only in their numbering: `flask` for Flask 1, Flask B."""
    stems = set()
    for name in names:
        stem = re.sub(r"\d+[a-z]?\b|\d+|(?<=[ _-])[A-Z]$", "", name)
        if stem == name:
            return None
        stems.add(" ".join(words_of(stem)))
    return stems.pop() if len(stems) == 1 else None


def names_a_subject(name: str) -> bool:
    """Whoever or whatever is sampled more than once."""
    return bool(_SUBJECT.fullmatch(name))


def names_a_nuisance(name: str) -> bool:
    """A circumstance of the measurement, which should not foretell a label."""
    return bool(_NUISANCE.search(name))


def names_a_label(name: object, *, is_text: bool) -> bool:
    """Which lot, vessel, sample or operator it was: a fact that no measurement can tell."""
    words = set(words_of(name)) - _FILLERS
    is_thing = bool(words) and words <= {*BATCH_WORDS, *_REPLICATE_WORDS, *_CONTAINER_WORDS}
    # A number of cells is a count, but no text is.
    is_coded = is_text and (names_a_nuisance(str(name)) or words < set(words_of(name)))
    is_lot = bool({"lot", "code"} & set(words_of(name)))
    return is_thing or is_coded or is_lot or names_an_identifier(name)
