"""Headless Chromium, and the app as a user starts it."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


@dataclass(frozen=True)
class App:
    root: Path
    address: str
    process: subprocess.Popen
    errors: Path

    @property
    def origin(self):
        return self.address.partition("/?")[0]

    def log(self):
        return self.errors.read_text(encoding="utf-8")

    def data(self, path):
        return f"{self.origin}/data?{urlencode({'path': path})}"

    def ask(self, question, path):
        return f"{self.origin}/ask/{question}?{urlencode({'data': path})}"


@contextmanager
def started_app(root, program=(sys.executable, "-m", "inoculum")):
    with TemporaryDirectory() as scratch, (errors := Path(scratch, "log")).open("w") as log:
        command = [*program, "app", root, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                app = App(root.resolve(), process.stdout.readline().strip(), process, errors)
                assert app.address, app.log()
                yield app
            finally:
                process.terminate()
