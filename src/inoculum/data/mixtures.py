"""Labels that are made of other labels, such as `A+B` and `B and A`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from inoculum.data.vocabulary import name_key, words_of

# A hyphen is no joiner: `light-medium` lies between two classes, and holds neither.
_JOINER = re.compile(r"\s*[+&;]\s*|,?\s+(?:and|with|plus|und|et|y)\s+|\s*[,/_]\s*", re.I)
_REMARK = re.compile(
    r"^(?:pure|only)[ _]|[ _(]+(?:only|alone|pure|mix(?:ed|ture)?|(?:co|mono)-?culture|"
    r"\d+(?::\d+)+)\)?$",
    re.I,
)
_STERILE = {
    *("none", "no", "nothing", "blank", "empty", "sterile", "uninoculated", "control", "negative"),
    *("medium", "media", "broth", "water", "organism", "inoculum", "neg", "ctrl"),
}


def parts_of_labels(
    labels: Sequence[str], *, forced: bool = False
) -> tuple[list[frozenset[str]], str]:
    """The parts in each label, and the text that most often joins two; "" if no label is mixed.

    A label is a mixture when all its pieces are labels. Once one is, so is any other that joins a
    label to something new in the same way. `forced` splits at every joiner but an underscore.
    """
    whole = {_key(label): label for label in reversed(labels)}
    pure = [_bare(label) for label in whole.values() if not _split(label, whole)]
    known = {_key(name): name for name in pure}
    splits = [_split(label, known) for label in labels]
    joiners = Counter(joiner for split in splits for joiner in split[1::2])
    usual = {joiner.strip() for joiner in joiners}
    for at, label in enumerate(labels):
        if not splits[at] and (loose := _loose_split(label, known, None if forced else usual)):
            splits[at] = loose
            joiners.update(loose[1::2])
    parts = [
        frozenset(known.setdefault(_key(piece), piece) for piece in split[::2] or [label])
        for label, split in zip(labels, splits, strict=True)
    ]
    mixed = {part for each in parts if len(each) > 1 for part in each}
    parts = [frozenset(p for p in each if p in mixed or not _is_sterile(p)) for each in parts]
    return parts, joiners.most_common(1)[0][0] if mixed else ""


def parts_in(label: str, parts: Collection[str]) -> frozenset[str] | None:
    """Those of `parts` that a label names, however it is typed; None if it names anything else."""
    known = {_key(part): part for part in parts}
    if pieces := _split(label, known)[::2] or [label] * (_key(label) in known):
        return frozenset(known[_key(piece)] for piece in pieces)
    return frozenset() if _is_sterile(label) else None


def _split(label: str, known: Collection[str]) -> list[str]:
    """Different pieces whose keys are `known`, with their joiners between them; or nothing."""
    label = _bare(label)
    is_number = re.fullmatch(r"[\d\s.,/_]+", label)
    for joiner in [] if is_number else reversed(list(_JOINER.finditer(label))):
        first, rest = label[: joiner.start()], label[joiner.end() :]
        if _key(first) in known:
            others = [rest] if _key(rest) in known else _split(rest, known)
            if others and _key(first) not in map(_key, others):
                return [first, joiner[0], *others]
    return []


def _loose_split(label: str, known: Collection[str], usual: Collection[str] | None) -> list[str]:
    """Pieces of which one is `known`, between the `usual` joiners; or between any, for None."""
    pieces = re.split(_JOINER.pattern.replace("_", ""), _bare(label), flags=re.I)
    split = _split(label, {*known, *filter(None, map(_key, pieces))} - {_key(label)})
    is_usual = all(joiner.strip() in (usual or ()) for joiner in split[1::2])
    is_related = any(_key(piece) in known for piece in split[::2])
    return split if usual is None or (is_usual and is_related) else []


def _bare(label: str) -> str:
    return _REMARK.sub("", label.strip())


def _key(label: str) -> str:
    return name_key(re.sub(r"\.(?!\d)", "", _bare(label)))


def _is_sterile(label: str) -> bool:
    """A dash counts too. A number tells media apart, and so is no sign of emptiness."""
    return set(words_of(_bare(label))) <= _STERILE and not re.search(r"[^\w\s.()\u2013-]|\d", label)
