"""Simulated tables with known structure, for synthesisers to keep and for scores to check."""

import numpy as np
import pandas as pd

HOURS = np.array([0, 6, 12, 24, 36, 48.0])
TAXA = ["Lactococcus", "Pantoea", "Bacillus", "Other"]


def courses(batches=16, seed=0):
    """Only strain B makes ethanol, and one batch in three was not inoculated with yeast."""
    rng, parts = np.random.default_rng(seed), []
    for number in range(batches):
        label, temperature = "B" if number % 4 == 0 else "A", (25.0, 30.0)[number // 4 % 2]
        growth = 1 / (1 + np.exp(3 - HOURS * temperature / 160 * rng.lognormal(0, 0.15)))
        noise = rng.lognormal(0, 0.02, (5, len(HOURS)))
        taxa = np.array([0.1 + 3 * growth, 1.05 - growth, 0.2 * noise[3], 0.1 * noise[4]]).T
        shares = (100 * taxa / taxa.sum(axis=1, keepdims=True)).round(1)
        shares[:, -1] = (100 - shares[:, :-1].sum(axis=1)).round(1)
        columns = {
            "sample_id": [f"S{seed}-{number}-{hour:g}" for hour in HOURS],
            "batch": f"run {seed}-{number}",
            "label": label,
            "temperature": temperature,
            "hour": HOURS,
            "biomass": (8 * growth * noise[0] * rng.lognormal(0, 0.1)).round(3),
            "redox": (100 - 300 * growth * noise[1]).round(2),
            "ethanol": ((label == "B") * 5 * growth * noise[2]).round(3),
            "yeast": ((number % 3 > 0) * (1 + growth) * rng.lognormal(0, 0.2)).round(3),
            "colonies": rng.poisson(3 + 60 * growth),
        }
        parts.append(pd.DataFrame(columns | dict(zip(TAXA, shares.T, strict=True))))
    return pd.concat(parts, ignore_index=True)


def plain(rows=240, seed=0):
    """Sugar, acid and score all follow one hidden ripeness, and so does the label."""
    rng = np.random.default_rng(seed)
    ripeness, noise = rng.standard_normal(rows), 0.3 * rng.standard_normal((4, rows))
    columns = {
        "label": np.where(ripeness + noise[0] > 0.5, "ripe", "green"),
        "farm": rng.choice(["north", "south", "east"], rows),
        "sugar": 12 + 2 * (ripeness + noise[1]),
        "acid": np.exp(-0.5 * (ripeness + noise[2])),
        "score": ripeness + noise[3],
    }
    return pd.DataFrame(columns).round(4)


def ferments(batches=8, seed=0):
    """Courses with computed columns, a running total, and a lot that each batch states once."""
    rng, parts = np.random.default_rng(seed), []
    for number in range(batches):
        start = round(rng.uniform(90, 130), 1)
        sugar = (start * np.exp(-HOURS / rng.uniform(20, 40))).round(1)
        used = (start - sugar).round(1)
        ethanol = (used * rng.normal(0.45, 0.02, len(HOURS))).round(2)
        once = np.where(HOURS == 0, 1, np.nan)
        columns = {
            "batch": f"run {seed}-{number}",
            "lot": once * (4100 + 1000 * seed + 37 * number),
            "vessel_id": f"V{seed}-{number}",
            "salt": once * round(rng.uniform(1, 3), 2),
            "hour": HOURS,
            "start": start,
            "sugar": sugar,
            "used": used,
            "ethanol": ethanol,
            "yield": (ethanol / np.where(used > 0, used, np.nan)).round(3),
            "gas": ((HOURS > 0) * rng.exponential(2, len(HOURS))).cumsum().round(1),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def acids(rows=40, seed=0):
    """A sum, a ratio, an ordering, and a strain that determines its species."""
    rng = np.random.default_rng(seed)
    lactate, acetate = rng.uniform(1, 9, rows).round(2), rng.uniform(0.3, 3, rows).round(2)
    start, strain = rng.uniform(30, 60, rows).round(1), np.arange(rows) % 6
    columns = {
        "strain": [f"strain {number}" for number in strain],
        "species": [f"species {number // 2}" for number in strain],
        "lactate": lactate,
        "acetate": acetate,
        "sugar_start": start,
        "total": (lactate + acetate).round(2),
        "ratio": (lactate / acetate).round(3),
        "sugar_end": (start - rng.uniform(0.5, 3, rows)).round(1),
    }
    return pd.DataFrame(columns)
