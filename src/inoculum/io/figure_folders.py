"""Where a report's figures are saved, and which of the files there are not the user's own."""

from pathlib import Path

FIGURE_LIST = ".inoculum-figures"  # names the files that were saved beside it


def figures_beside(report: str) -> str:
    """`figures` for report.html, and NAME.figures for NAME.report.html."""
    return report.removesuffix("report.html") + "figures"


def listed_figures(folder: Path) -> list[str]:
    """The names of the files that an earlier run saved in `folder`, its list among them."""
    if not (folder / FIGURE_LIST).is_file():
        return []
    names = (folder / FIGURE_LIST).read_text(encoding="utf-8", errors="replace").splitlines()
    return [*(name for name in names if name == Path(name).name), FIGURE_LIST]


def saved_figures(report: Path) -> list[Path]:
    folder = report.with_name(figures_beside(report.name))
    return [folder / name for name in listed_figures(folder)]
