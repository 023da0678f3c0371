"""How a class says what a model file keeps of it."""


class Stored:
    """Set as a class's `STORED`. Each keyword is a name in the file, and its value the attribute.

    An attribute may be a parameter, a fitted value or a constant of the class. A loaded step gets
    its own copy of each constant, so retuning one leaves saved models as they are. A class also
    keeps what its bases declare, and has the highest of their versions.

    Args:
        version: Raise it when the names change, or what is computed from them, and add the step
            from the last version to `store/migrations.py`.
    """

    def __init__(self, version: int = 1, **attributes: str) -> None:
        self.version = version
        self.attributes = attributes


def stored(kind: type) -> Stored:
    """The declarations of a class and its bases, as one."""
    parts = [vars(base)["STORED"] for base in reversed(kind.__mro__) if "STORED" in vars(base)]
    attributes = {name: held for part in parts for name, held in part.attributes.items()}
    return Stored(max(part.version for part in parts), **attributes)
