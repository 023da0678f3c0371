"""One app and one browser for all these tests, on a folder that each test adds its files to."""

import os

import pytest
from browsers import CHROMIUM, launch, started_app
from playwright.sync_api import expect, sync_playwright

from inoculum.io.reach import confine

_PATIENCE = 120_000  # ms; nothing here is timed


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    root = tmp_path_factory.mktemp("app") / "lab"
    root.mkdir()
    with started_app(root) as started:
        yield started


@pytest.fixture
def folder(app, request):
    """An empty folder within the app's."""
    made = app.root / request.node.name[5:35]
    made.mkdir(exist_ok=True)
    return made


@pytest.fixture
def confined(tmp_path, monkeypatch):
    """This process, held to a folder as the app's is."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    (tmp_path / "lab").mkdir()
    confine(tmp_path / "lab")
    return (tmp_path / "lab").resolve()


@pytest.fixture(scope="module")
def context():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        made = launch(playwright).new_context(viewport={"width": 1280, "height": 1400})
        made.set_default_timeout(_PATIENCE)
        made.grant_permissions(["clipboard-read", "clipboard-write"])
        yield made


@pytest.fixture
def page(app, context):
    """A page that must show no error or dialog, and must ask nothing of any other address."""
    page, events = context.new_page(), []
    own = (app.origin, "data:", "blob:")
    page.on("console", lambda said: said.type in ("error", "warning") and events.append(said.text))
    page.on("pageerror", events.append)
    page.on("dialog", events.append)
    page.on("request", lambda sent: sent.url.startswith(own) or events.append(sent.url))
    context.request.get(app.address)  # which leaves the key as a cookie
    logged = len(app.log())
    yield page
    page.close()
    assert events == []
    assert app.log()[logged:] == ""
