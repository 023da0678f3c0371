"""Spectra and traces to zoom, overlay and compare; crops by dragging, and names by clicking."""

import asyncio
from functools import partial
from typing import Any

import numpy as np
from nicegui import events, ui

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.page.figures import axis_label
from inoculum.preprocessing.ranges import Range
from inoculum.web.opened import Opened
from inoculum.web.pages.parts import Change, box, having, icon_button, problem, quiet_button, text
from inoculum.web.pages.picker import picked
from inoculum.web.places import Compounds, crop_of, crop_texts
from inoculum.web.plots import Shown, figure_of, letters_of

_TOOLS = {"zoom": "Zoom", "crop": "Crop", "name": "Name a peak"}
_HINTS = {
    "zoom": "Drag to zoom in, and double-click to see it all.",
    "crop": "Drag over the part to keep, or type its ends.",
    "name": "Click a peak to name its compound.",
}
_ARRANGEMENTS = {"overlaid": "Overlaid", "apart": "Apart", "difference": "Difference"}
_MOST_TRACES, _MOST_MAPS, _FIRST_TRACES = 7, 3, 3
_MOVES = (
    ("chevron_left", "Move left", 1, -0.4),
    ("chevron_right", "Move right", 1, 0.4),
    ("zoom_in", "Zoom in", 0.5, 0),
    ("zoom_out", "Zoom out", 2, 0),
)


class Viewer:
    """`files` are the records in view, and `compounds` the names that were given."""

    opened: Opened

    def __init__(self, change: Change) -> None:
        self.change = change
        self.files: list[str] = []
        self.compounds: list[str] = []
        self.shown: list[Shown] = []
        self.window: dict[int, Range] = {}
        with box("card", "section") as self.card:
            with box("line"):
                self.tool = ui.toggle(_TOOLS, value="zoom", on_change=self._draw)
                self.arrangement = ui.toggle(_ARRANGEMENTS, value="overlaid", on_change=self._draw)
                for toggle in (self.tool, self.arrangement):
                    toggle.props("no-caps unelevated dense")
                self.channel = ui.select([], label="Channel", on_change=self._set_channel)
                with box("line end grow tight"):
                    for symbol, label, scale, shift in _MOVES:
                        icon_button(symbol, label, partial(self._move, scale, shift))
                    icon_button("fit_screen", "Show all", partial(self._zoom, {}))
            self.trouble = box()
            self.plot = ui.plotly(
                {"data": [], "layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}}
            )
            having(self.plot.classes("plot"), role="img", aria_label="The ticked records")
            with box("line"):
                self.hint = text("", "muted grow")
                self.controls = box("line")
            self.chips = box("line tight")
        self.plot.on("plotly_relayout", self._dragged)
        self.plot.on("plotly_doubleclick", partial(self._zoom, {}), [])
        self.plot.on(
            "plotly_click",
            self._clicked,
            js_handler="e => emit({x: e.points[0].x, y: e.points[0].y})",
        )

    async def show(self, opened: Opened) -> None:
        is_first = not self.shown
        if not is_first and _signal(opened) != _signal(self.opened):
            self.shown, self.window = [], {}
        self.opened = opened
        self.card.set_visibility(bool(opened.first))
        if not (opened.runs and opened.first):
            return
        samples = opened.runs.samples
        is_map = opened.first.values.ndim == 2
        self.files = [file for file in self.files if file in set(samples["file"])]
        if not self.files:
            real = samples[samples["role"] == "sample"]
            real = real if len(real) else samples
            typical = dict.fromkeys([*real.drop_duplicates("label")["file"], real["file"].iloc[-1]])
            self.files = list(typical)[: 1 if is_map else max(real["label"].nunique(), 2)][
                :_FIRST_TRACES
            ]
        if is_first and is_map:
            self.arrangement.value = "apart"
        self.plot.classes("map" * is_map)
        channels, channel = list(opened.first.channels), opened.first.channel
        self.channel.set_options(channels, value=channel if channel in channels else None)
        self.channel.classes("wide").set_visibility(len(channels) > 1)
        has_peaks = bool(opened.traits and opened.traits.has_peaks)
        self.tool.set_options({x: words for x, words in _TOOLS.items() if has_peaks or x != "name"})
        await self._load()

    async def toggle(self, file: str) -> None:
        """With too many in view, the earliest makes room. The last one stays."""
        most = _MOST_MAPS if self.shown and len(self.shown[0].axes) == 2 else _MOST_TRACES
        files = [other for other in self.files if other != file] + [file] * (file not in self.files)
        self.files = files[-most:] or self.files
        await self._load()

    async def _set_channel(self) -> None:
        opened, channel = self.opened, self.channel.value
        if opened.first and channel not in (None, opened.first.channel):
            await self.change(partial(opened.edits.set_options, {"channel": channel}, records=True))

    async def _load(self) -> None:
        runs, first = self.opened.runs, self.opened.first
        assert runs and first
        held = {one.name: one for one in self.shown}
        sources = dict(zip(runs.samples["file"], runs.sources, strict=True))
        self.trouble.clear()
        for file in [file for file in self.files if file not in held]:
            try:
                if file not in sources:
                    raise InputError(f"{file} is excluded.\nGive it another role to draw it.")
                record = await asyncio.to_thread(sources[file].read_unchecked)
                if record.values.ndim != first.values.ndim:
                    raise InputError(f"{file} is of another kind than the first record.")
                held[file] = Shown.of(file, record)
            except InputError as error:
                self.files = [other for other in self.files if other != file]
                with self.trouble:
                    problem(error)
        self.shown = [held[file] for file in self.files if file in held] or self.shown
        self._draw()

    def _draw(self) -> None:
        if self.card.is_deleted or not self.shown:
            return
        opened, tool, first = self.opened, self.tool.value, self.shown[0]
        self.arrangement.set_visibility(len(self.shown) > 1)
        arrangement: Any = self.arrangement.value if len(self.shown) > 1 else "apart"
        labels = dict(opened.runs.samples[["file", "label"]].to_numpy()) if opened.runs else {}
        shown = [one.titled(labels.get(one.name, "")) for one in self.shown]
        crop, names = crop_of(opened, first.record), {}
        with self.chips.clear():
            try:
                compounds = Compounds(opened.edits, first.record)
                names, self.compounds = compounds.places(), compounds.names
                self._show_chips(compounds)
            except InputError as error:
                problem(error)
        figure = figure_of(shown, arrangement, self.window, crop, names)
        self.plot.update_figure(figure)
        unaligned = " The first two, as measured and not aligned." * (arrangement == "difference")
        shared = " What they share is dark." * (arrangement == "overlaid" and len(first.axes) == 2)
        self.hint.text = _HINTS[tool] + unaligned + shared
        with self.controls.clear():
            if tool == "crop":
                self._show_crop(crop)
            elif tool == "name":
                quiet_button("Type a place", partial(self._name, None), "keyboard")
                quiet_button("Use a list", self._use_list, "folder_open")

    def _extent(self, at: int) -> Range:
        axis = self.shown[0].axes[at]
        return float(axis[0]), float(axis[-1])

    def _zoom(self, window: dict[int, Range]) -> None:
        self.window = window
        self._draw()

    def _move(self, scale: float, shift: float) -> None:
        """Maps move along their retention time."""
        window = {}
        for at in range(len(self.shown[0].axes)):
            (first, last), (low, high) = self._extent(at), self.window.get(at, self._extent(at))
            half = min((high - low) * scale, last - first) / 2
            middle = (low + high) / 2 + shift * (high - low) * (at == 0)
            middle = float(np.clip(middle, first + half, last - half))
            window[at] = middle - half, middle + half
        self._zoom(window)

    async def _dragged(self, event: events.GenericEventArguments) -> None:
        ends: Any = {
            key.replace("axis2", "axis").replace("axis3", "axis"): x
            for key, x in event.args.items()
        }
        dragged = {
            at: (min(pair), max(pair))
            for at, letter in enumerate(letters_of(len(self.shown[0].axes)) if self.shown else "")
            if None not in (pair := [ends.get(f"{letter}axis.range[{end}]") for end in (0, 1)])
        }
        if dragged and self.tool.value == "crop":
            await self._crop(crop_of(self.opened, self.shown[0].record) | dragged)
        elif dragged:
            self._zoom(self.window | dragged)

    async def _crop(self, crop: dict[int, Range]) -> None:
        texts = crop_texts(crop, self.shown[0].record)
        await self.change(
            partial(self.opened.edits.set_options, {"crop": texts or None}, records=True)
        )

    def _show_crop(self, crop: dict[int, Range]) -> None:
        ends = {}
        for at, axis in enumerate(self.shown[0].record.axes):
            low, high = np.clip(crop.get(at, self._extent(at)), *self._extent(at))
            ends[at] = _number(f"{axis_label(axis)} from", low), _number("to", high)

        async def keep() -> None:
            typed = {at: (low.value, high.value) for at, (low, high) in ends.items()}
            await self._crop({at: pair for at, pair in typed.items() if None not in pair})

        quiet_button("Keep that", keep)
        quiet_button("Keep all", partial(self._crop, {})).set_visibility(bool(crop))

    def _show_chips(self, compounds: Compounds) -> None:
        for name in self.compounds:
            with box("chip", "span"):
                text(name, tag="span")
                remove = partial(self.change, partial(compounds.remove, name))
                icon_button("close", f"Remove {name}", remove).props("size=sm")

    async def _clicked(self, event: events.GenericEventArguments) -> None:
        if self.tool.value == "name":
            first = self.shown[0]
            point = [event.args[letter] for letter in letters_of(len(first.axes))]
            await self._name(first.top_near(point, self.window))

    async def _name(self, place: list[float] | None) -> None:
        record = self.shown[0].record
        with ui.context.client.content, ui.dialog() as dialog, box("card dialog small"):
            text("Name this peak", tag="h2")
            name = ui.input("Compound").props("autofocus")
            with box("line"):
                ends = [
                    _number(axis_label(axis), place[at] if place else None)
                    for at, axis in enumerate(record.axes)
                ]
            text(
                "For concentrations, give some runs the role standard in the grid. Each compound "
                "then gets a column there for its known amounts.",
                "muted",
            )
            trouble = box()

            def save() -> None:
                if name.value.strip() and all(end.value is not None for end in ends):
                    dialog.submit((name.value.strip(), [end.value for end in ends]))
                    return
                with trouble.clear():
                    problem(InputError("Give the compound's name and its place."))

            for field in (name, *ends):
                field.on("keydown.enter", save)
            with box("line end"):
                quiet_button("Cancel", dialog.close)
                ui.button("Save", on_click=save)
        if named := await dialog:
            await self.change(lambda: Compounds(self.opened.edits, record).add(*named))
        if not dialog.is_deleted:
            dialog.delete()

    async def _use_list(self) -> None:
        if path := await picked("List of compounds", self.opened.path.parent):
            await self.change(
                partial(Compounds(self.opened.edits, self.shown[0].record).take, path)
            )


def _signal(opened: Opened) -> list[str | None]:
    """The options that change what a file gives."""
    return [getattr(opened.options, name) for name in ("channel", *vars(TextOptions()))]


def _number(label: str, value: float | None) -> ui.number:
    rounded = None if value is None else float(f"{value:.5g}")
    return (
        ui.number(label, value=rounded)
        .props("outlined dense stack-label step=any")
        .classes("narrow")
    )
