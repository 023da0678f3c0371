"""The addresses of the app."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

from fastapi import FastAPI
from nicegui import PageArguments, app, ui

from inoculum.core import notes
from inoculum.core.errors import InputError
from inoculum.web.libraries import libraries
from inoculum.web.options import as_label
from inoculum.web.pages import downloads
from inoculum.web.pages.parts import box, having, link, problem, text, waiting
from inoculum.web.runs import stop_all

_HERE = Path(__file__).parent
_PATIENCE = 30  # seconds for which a page outlives its connection, as when a large file is read
_PAGES = {
    "/": ("home", "start"),
    "/data": ("data", "show"),
    "/ask/{question}": ("ask", "show"),
    "/results": ("home", "all_results"),
    "/results/{name}": ("result", "show"),
}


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

    for address in _PAGES:
        ui.page(address)(_shell)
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


def _shell() -> None:
    """Pages are swapped within this one, so that the grid and the plots are loaded only once."""
    with box("bar", "header"):
        with link("", "/", "brand"):
            having(box(tag="img"), src="/favicon.ico", alt="")
            text("inoculum", tag="span")
        with box(tag="nav"):
            link("Open data", "/")
            link("Results", "/results")
    ui.sub_pages({address: _builder(*page) for address, page in _PAGES.items()})
    ui.on_exception(_apologise)


def _builder(module: str, function: str) -> Callable[[PageArguments], Awaitable[None]]:
    async def build(arguments: PageArguments) -> None:
        with having(box("page"), tabindex=-1) as page:
            if module != "home":
                with waiting("Opening…"):
                    await libraries()
            show = getattr(import_module(f"{__package__}.{module}"), function)
            given = [unquote(name) for name in arguments.path_parameters.values()]
            ui.run_javascript(f"getHtmlElement({page.id})?.focus({{preventScroll: true}})")
            try:
                await show(*given, dict(arguments.query_parameters))
            except InputError as error:
                problem(error)
                link("Back to the start", "/")

    return build


def _apologise(error: Exception) -> None:
    message = f"inoculum failed: {error!r:.200}. Please report this fault."
    ui.notify(message, type="negative", close_button="Close", timeout=0, multi_line=True)
