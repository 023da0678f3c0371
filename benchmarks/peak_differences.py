"""False finds and power of differences.csv on simulated peak tables, beside Welch's test.

The peers are Welch's test with Benjamini and Hochberg's q, on injections and on group means.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from harness import publish
from scipy.stats import false_discovery_control, ttest_ind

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


def main(studies):
    rows = []
    for (name, design), shape in product(DESIGNS.items(), ("normal", "skewed", "zeros")):
        for seed in range(studies):
            areas, y, groups = study(design, shape, np.random.default_rng([seed, len(rows)]))
            case = {"design": name, "areas": shape}
            rows += [case | {"by": by, "false": hit} for by, _, hit in finds(areas, y, groups)]
            if seed % 10 == 0:
                areas[y == 1, :MARKERS] *= FOLD
                for by, peaks, _ in finds(areas, y, groups):
                    rows.append(
                        case | {"by": by, "power": len(peaks & {*range(MARKERS)}) / MARKERS}
                    )
    table = pd.DataFrame(rows).astype({"false": float})
    table = table.pivot_table(["false", "power"], ["design", "areas"], "by", sort=False)
    publish("peak_differences", table.set_axis(map(": ".join, table.columns), axis=1).reset_index())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
