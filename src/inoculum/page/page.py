"""One offline HTML page, built from sections of text, tables and figures."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from inoculum.core.notes import spelled


@dataclass(frozen=True)
class Picture:
    """`name` says what it shows, in a form fit for a file. `numbers` are enough to replot it."""

    name: str
    caption: str
    image: bytes = field(repr=False)
    format: Literal["svg", "png"]
    numbers: pd.DataFrame = field(repr=False)

    @property
    def uri(self) -> str:
        kind = "svg+xml" if self.format == "svg" else self.format
        return f"data:image/{kind};base64,{b64encode(self.image).decode()}"


PageBlock: TypeAlias = str | list[str] | pd.DataFrame | Picture


@dataclass(frozen=True)
class Section:
    """Its blocks are paragraphs, bullet lists, tables (shown without their index) and pictures."""

    title: str
    blocks: Sequence[PageBlock]


@dataclass(frozen=True)
class Page:
    """`lead` holds the few plain sentences that open the page."""

    title: str
    lead: Sequence[str]
    sections: Sequence[Section]

    @property
    def pictures(self) -> list[Picture]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [block for block in blocks if isinstance(block, Picture)]

    def html(self) -> str:
        templates = Environment(
            loader=PackageLoader("inoculum.page"),
            autoescape=True,
            finalize=lambda value: spelled(str(value)),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.tests["picture"] = lambda block: isinstance(block, Picture)
        templates.tests["table"] = lambda block: isinstance(block, pd.DataFrame)
        templates.filters["cell"] = _cell
        return templates.get_template("page.html").render(page=self)

    def write(self, path: Path) -> None:
        path.write_text(self.html(), encoding="utf-8")

    def embedded(self) -> str:
        """The page in a frame, so that its styles stay out of a notebook's."""
        frame = '<iframe srcdoc="{{ html }}" style="width:100%;height:42em;border:0"></iframe>'
        return Environment(autoescape=True).from_string(frame).render(html=self.html())


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value)
