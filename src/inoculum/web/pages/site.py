"""The addresses of the app."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from nicegui import app, ui

from inoculum.core import notes
from inoculum.core.errors import InputError
from inoculum.web.libraries import libraries
from inoculum.web.options import as_label
from inoculum.web.pages import downloads, home
from inoculum.web.pages.parts import frame, link, problem, waiting
from inoculum.web.runs import stop_all

_HERE = Path(__file__).parent
_PATIENCE = 30  # seconds for which a page outlives its connection, as when a large file is read


def site() -> FastAPI:
    notes.spelling.set(as_label)
    ui.add_css((_HERE / "style.css").read_text(encoding="utf-8"), shared=True)
    app.colors(primary="#0b6490", negative="#a8321b")
    app.on_shutdown(stop_all)
    app.include_router(downloads.router)
    ui.button.default_props("no-caps unelevated :ripple=false")
    for field in (ui.input, ui.select, ui.textarea):
        field.default_props("outlined dense stack-label hide-bottom-space")
    ui.select.default_props("options-dense behavior=menu")

    @ui.page("/")
    async def _home() -> None:
        await _shown(home.start)
        await ui.context.client.connected()
        await libraries()

    @ui.page("/results")
    async def _results() -> None:
        await _shown(home.all_results, "Results")

    @ui.page("/data")
    async def _data(path: str = "") -> None:
        await _shown(_later("data", path), "Data")

    @ui.page("/ask/{question}")
    async def _ask(question: str, request: Request) -> None:
        await _shown(_later("ask", question, dict(request.query_params)), "Question")

    @ui.page("/results/{name}")
    async def _result(name: str) -> None:
        await _shown(_later("result", name), "Result")

    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        title="inoculum",
        favicon=_HERE / "icon.svg",
        language="en-US",
        reconnect_timeout=_PATIENCE,
        binding_refresh_interval=None,
        gzip_middleware_factory=None,
        tailwind=False,
        show_welcome_message=False,
    )
    return outer


async def _shown(show: Callable[[], Awaitable[None]], title: str = "") -> None:
    with frame(title):
        try:
            await show()
        except InputError as error:
            problem(error)
            link("Back to the start", "/")


def _later(module: str, *arguments: Any) -> Callable[[], Awaitable[None]]:
    async def show() -> None:
        with waiting("Opening…"):
            await ui.context.client.connected()
            await libraries()
        await import_module(f"{__package__}.{module}").show(*arguments)

    return show
