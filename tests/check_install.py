"""Install from a wheel and from a git URL, outside the checkout, and try each extra.

It builds environments and so takes minutes: `make check-install` runs it, and pytest does not.
Extras that are named as arguments are tried alone; the app always is.
"""

import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from browsers import launch, started_app
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
# A command that needs each extra. Once that is installed, it may still fail on its input.
NEEDS = {
    "agilent": "inspect trace.ch",
    "biom": "inspect table.biom",
    "cluster": "train demo/study --out out --scheduler none://127.0.0.1:1",
    "neural": "synthesize demo/study --out made.nc --autoencoder transformer --steps 2",
}


class Installation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        venv.create(folder / "env", with_pip=True)
        self.scripts = folder / "env" / Path(sys.executable).parent.name

    def install(self, requirement: str) -> None:
        pip = [
            self.scripts / "python",
            "-m",
            "pip",
            "install",
            "-q",
            "-c",
            ROOT / "constraints.txt",
        ]
        subprocess.run([*pip, requirement], check=True)

    def run(self, arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self.scripts / "inoculum", *arguments.split()]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def demo(self) -> None:
        done = self.run("demo --overwrite")
        assert done.returncode == 0, done.stderr
        assert (self.folder / "demo" / "report.html").is_file()

    def app(self, requirement: str) -> None:
        """It asks for its extra. With that, an example is drawn and its peaks are reported."""
        assert 'pip install ".[app]"' in self.run("app --no-browser").stderr
        self.install(requirement)
        (lab := self.folder / "lab").mkdir()
        with started_app(lab, [self.scripts / "inoculum"]) as app, sync_playwright() as playwright:
            page, errors = launch(playwright).new_page(), []
            page.set_default_timeout(300_000)
            page.on("console", lambda said: said.type == "error" and errors.append(said.text))
            page.goto(app.address)
            page.get_by_role("button", name="HPLC runs").click()
            page.locator(".plot .js-line").first.wait_for()
            page.get_by_role("link", name="How much is in them?").click()
            page.get_by_role("button", name="Start").click()
            page.frame_locator("iframe").get_by_role("heading", level=1).wait_for()
            assert not errors and not app.log(), (errors, app.log())
        print(f"the app and the demo run from {requirement}", flush=True)


def main(scratch: Path, extras: list[str]) -> None:
    from_git = Installation(scratch / "git")
    # Older pips take a URL after a name only if it has a host.
    url = "git+" + ROOT.as_uri().replace("file://", "file://localhost")
    from_git.install(url)
    from_git.demo()
    from_git.app(f"inoculum[app] @ {url}")

    subprocess.run([sys.executable, "-m", "build", "--outdir", scratch, ROOT], check=True)
    [wheel] = scratch.glob("*.whl")
    from_wheel = Installation(scratch / "wheel")
    from_wheel.install(str(wheel))
    from_wheel.demo()
    from_wheel.app(f"{wheel}[app]")
    for name in ("trace.ch", "table.biom"):
        (from_wheel.folder / name).write_bytes(b"\x03179" + bytes(8000))
    for extra in [name for name in NEEDS if name in extras or not extras]:
        command = NEEDS[extra]
        advice = f'pip install ".[{extra}]"'
        assert advice in from_wheel.run(command).stderr, extra
        from_wheel.install(f"{wheel}[{extra}]")
        done = from_wheel.run(command)
        assert done.returncode in (0, 2) and advice not in done.stderr, done.stderr
        from_wheel.demo()
        print(f"{extra}: asked for when missing, and works when installed", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])
