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
