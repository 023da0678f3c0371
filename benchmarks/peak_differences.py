"""False finds and power of differences.csv on simulated peak tables, and on real ones.

The peers are Welch's test with Benjamini and Hochberg's q, on injections and on group means.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from harness import DATA, publish
from scipy.stats import false_discovery_control, ttest_ind

import inoculum
from inoculum.quantification.design import StudyDesign
from inoculum.quantification.differences import find_differences
from inoculum.quantification.levels import logarithms

PEAKS, MARKERS, FOLD, INJECTIONS = 50, 5, 3, 3
# Groups in each label, and whether every group holds every label.
DESIGNS = {
    "3 + 3": ((3, 3), False),
    "4 + 4": ((4, 4), False),
    "3 + 9": ((3, 9), False),
    "8 + 8": ((8, 8), False),
    "4 labels of 3": ((3, 3, 3, 3), False),
    "3 pairs": ((3, 3), True),
    "6 pairs": ((6, 6), True),
}


def study(design, shape, rng):
    """Areas, labels and groups. Peaks share a factor of each sample, and vary by 10 to 50%."""
    sizes, crossed = design
    y = np.repeat(np.arange(len(sizes)), sizes)
    groups = np.concatenate([np.arange(size) for size in sizes]) if crossed else np.arange(len(y))
    draws = rng.standard_normal((len(y), PEAKS))
    if shape == "skewed":
        draws = (np.exp(draws) - 1.65) / 2.16
    logs = (draws + 0.5 * rng.standard_normal((len(y), 1))) * rng.uniform(0.1, 0.5, PEAKS)
    logs += crossed * rng.normal(0, 0.5, (len(y), PEAKS))[groups]
    areas = 100 * np.exp(logs)
    if shape == "zeros":  # a fifth of the peaks come and go by chance
        areas[:, -PEAKS // 5 :] *= rng.random((len(y), PEAKS // 5)) < 0.5
    areas, y, groups = (np.repeat(each, INJECTIONS, axis=0) for each in (areas, y, groups))
    return areas * rng.lognormal(0, 0.03, areas.shape), y, groups


def finds(areas, y, groups):
    """The peaks with q < 0.05 between the first two labels, and whether there is any at all."""
    logs = logarithms(areas, np.ones(areas.shape))
    classes = [str(code) for code in range(y.max() + 1)]
    design = StudyDesign("label", 1.0 * y, classes, groups, "", np.full(len(y), np.nan))
    found = find_differences(logs, range(PEAKS), design, 0).found
    first = found["peak"][(found["label"] == "1") & (found["against"] == "0")]
    yield "inoculum", set(first), len(found) > 0
    for name, step in (("Welch, groups", INJECTIONS), ("Welch, injections", 1)):
        means = logs.reshape(-1, step, PEAKS).mean(axis=1)
        p = ttest_ind(means[y[::step] == 0], means[y[::step] == 1], equal_var=False).pvalue
        peaks = set(np.flatnonzero(false_discovery_control(np.nan_to_num(p, nan=1)) < 0.05))
        yield name, peaks, bool(peaks)


def simulated(studies):
    rows = []
    for case, (name, shape) in enumerate(product(DESIGNS, ("normal", "skewed", "zeros"))):
        for seed in range(studies):
            areas, y, groups = study(DESIGNS[name], shape, np.random.default_rng([seed, case]))
            keys = {"design": name, "areas": shape}
            rows += [keys | {"by": by, "false": hit} for by, _, hit in finds(areas, y, groups)]
            if seed % 10 == 0:
                areas[y == 1, :MARKERS] *= FOLD
                for by, peaks, _ in finds(areas, y, groups):
                    found = len(peaks & {*range(MARKERS)})
                    rows.append(keys | {"by": by, "power": found / MARKERS})
    table = pd.DataFrame(rows).astype({"false": float})
    table = table.pivot_table(["false", "power"], ["design", "areas"], "by", sort=False)
    return table.set_axis(map(": ".join, table.columns), axis=1).reset_index()


def shuffled(result, studies):
    """The share of random labellings of a real table that show a difference."""
    logs, design = result.levels.logs, result.design
    groups, rng = design.groups, np.random.default_rng(0)
    count = groups.max() + 1
    ways = {
        "groups": lambda: rng.permutation(np.arange(count) % 2)[groups],
        "six groups": lambda: rng.permutation(np.r_[0, 0, 0, 1, 1, 1, [np.nan] * count][:count])[
            groups
        ],
        "runs": lambda: rng.permutation(np.arange(len(groups)) % 3),
        "numbers of groups": lambda: rng.lognormal(0, 1, count)[groups],
    }
    for way, labels in ways.items():
        classes = [] if way.startswith("numbers") else ["a", "b", "c"]
        designs = (replace(design, y=1.0 * labels(), classes=classes) for _ in range(studies))
        found = (find_differences(logs, range(logs.shape[1]), each, 0).found for each in designs)
        yield way, np.mean([len(each) > 0 for each in found])


def main(studies):
    publish("peak_differences", simulated(studies))
    rows = [
        {"study": name, **dict(shuffled(inoculum.peaks(DATA / name), studies))}
        for name in ("spectra/candy", "chromatograms/potato")
    ]
    publish("peak_differences_real", pd.DataFrame(rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
