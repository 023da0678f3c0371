"""The manual's commands run, in order, in an empty folder; and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from inoculum.cli import COMMANDS, main
from inoculum.core.options import DataOptions
from inoculum.training.checks.advice import ADVICE

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_the_commands_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "inoculum"
            assert main(arguments) == 0, line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?(.*?)\)", PAGES[page]):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_command_shared_option_and_finding_is_described():
    flags = [f"--{name.replace('_', '-')}" for name in vars(DataOptions())]
    wanted = [*flags, *(f"`{name} " for name in COMMANDS)]
    assert [word for word in wanted if word not in PAGES["docs/commands.md"]] == []
    assert [code for code in ADVICE if code not in PAGES["docs/report.md"]] == []
