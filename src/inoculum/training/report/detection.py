"""The report's section on the parts of mixtures."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from inoculum.core.scoring import Estimate
from inoculum.page.figures import Drawing, class_style, panels, picture, short
from inoculum.page.page import PageBlock
from inoculum.training.assessment import Assessment
from inoculum.training.detection import Detection, detections
from inoculum.training.report.score_figures import whiskers


def detection_blocks(assessment: Assessment) -> Iterator[PageBlock]:
    samples, comparison = assessment.study.samples, assessment.comparison
    found, age = detections(samples, assessment.calls), samples.context.age_name or ""
    if not found or comparison is None:
        return

    def text(share: Estimate | None) -> str:
        return comparison.scoring.estimate_text(share) if share else "not tested"

    yield (
        "Sensitivity is the share of the held-out samples with a part whose call names it. False "
        "alarms are the same share of those without it. Intervals are 95%, and only real samples "
        "count."
    )
    table = pd.DataFrame(
        {
            "part": part,
            "sensitivity": text(each.sensitivity),
            "sensitivity in mixtures": text(each.in_mixtures),
            "false alarms": text(each.false_alarms),
            f"detected from: {age}": _how_soon(each.found_from),
        }
        for part, each in found.items()
    )
    yield table.loc[:, (table != "").any()]
    if timed := {part: each for part, each in found.items() if each.by_age}:
        yield sensitivity_by_age(timed, age)


def _how_soon(ages: list[float | None]) -> str:
    if not ages:
        return ""
    known = [age for age in ages if age is not None]
    missed = f"not by the end in {len(ages) - len(known)} of {len(ages)} batches"
    if not known:
        return missed
    text = f"{np.quantile(known, 0.5, method='higher'):g} (median; at the latest {max(known):g})"
    return text if len(known) == len(ages) else f"{text}; {missed}"


@picture
def sensitivity_by_age(found: Mapping[str, Detection], age: str) -> Drawing:
    figure, [plot] = panels(1, height=3)
    step = np.ptp([at for each in found.values() for at, _ in each.by_age]) / 20 / len(found)
    for place, (part, each) in enumerate(found.items()):
        ages, shares = map(list, zip(*each.by_age, strict=True))
        apart = np.array(ages) + step * (place - (len(found) - 1) / 2)
        values = [share.value for share in shares]
        plot.errorbar(
            apart, values, whiskers(shares), capsize=3, label=short(part), **class_style(place)
        )
    plot.legend(loc="lower right", ncols=2)
    plot.set(xlabel=short(age, 60), ylabel="sensitivity", ylim=(0, 1.03))
    plot.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    rows = [{"part": p, age: at, **vars(s)} for p, each in found.items() for at, s in each.by_age]
    caption = "How soon each part is found: in mixtures, if any hold it. 95% intervals."
    return figure, caption, pd.DataFrame(rows)
