"""Kinetics on simulated curves of ten families: errors, coverage, and the time of a plate."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, product, publish, run

import inoculum

sys.path.append(str(HERE.parent / "tests"))
from growth_curves import FAMILIES, lingering_noise, truth

PEER = HERE / "peers" / "curve_fit_loop.py"
END, WELLS = 24, 24
# Readings a well, noise as a share of the rise, its memory, and the share of readings in bubbles.
SAMPLINGS = {
    "200 readings, 1% noise": (200, 0.01, 0, 0),
    "200 readings, lingering noise, bubbles": (200, 0.01, 0.7, 0.02),
    "49 readings, 1% noise": (49, 0.01, 0, 0),
    "13 samples, 2% noise": (13, 0.02, 0, 0),
    "5 samples, 2% noise": (5, 0.02, 0, 0),
}


def plate(family, shapes: np.ndarray, sampling: tuple, rng) -> pd.DataFrame:
    count, noise, memory, bubbles = sampling
    times = np.linspace(0, END, count)
    values = 0.1 + np.array([family(times, *shape) for shape in shapes])
    values += noise * lingering_noise(rng, values.shape, memory)
    in_bubble = rng.random(values.shape) < bubbles / 2
    values += (in_bubble | np.roll(in_bubble, 1, axis=1)) * rng.uniform(0.1, 0.5, values.shape)
    names = np.repeat([f"w{at}" for at in range(len(shapes))], count)
    return pd.DataFrame({"batch": names, "hour": np.tile(times, len(shapes)), "OD": values.ravel()})


def random_shapes(count: int, rng) -> np.ndarray:
    return rng.uniform([2, 0.16, 0.9], [6, 0.3, 1.1], (count, 3))


def parameters(sampling: tuple, rng) -> dict[str, float]:
    from peers.curve_fit_loop import fit_wells

    parts = []
    for family in FAMILIES:
        shapes = random_shapes(WELLS, rng)
        table = plate(family, shapes, sampling, rng)
        true = np.array([truth(family, shape, 1.5 * END) for shape in shapes]) + np.r_[0, 0, 0.1]
        found = inoculum.kinetics(table).batches.assign(peer=fit_wells(table)["rate"].to_numpy())
        parts.append(found.assign(lag=true[:, 0].clip(0), max_rate=true[:, 1], plateau=true[:, 2]))
    every = pd.concat(parts)
    told = every.dropna(subset="OD_max_rate")
    row = {
        "rates given": len(told) / len(every),
        "mean rate error": (told["OD_max_rate"] / told["max_rate"] - 1).abs().mean(),
        "median": (told["OD_max_rate"] / told["max_rate"] - 1).abs().median(),
        "curve_fit's median": (told["peer"] / told["max_rate"] - 1).abs().median(),
    }
    for name in ("lag", "max_rate", "plateau"):
        own = every.dropna(subset=f"OD_{name}")
        is_held = own[name].between(own[f"OD_{name}_low"] - 1e-3, own[f"OD_{name}_high"])
        row[f"{name} held"] = is_held.mean()
    return row


def effects_held(sampling: tuple, rng, studies: int = 40) -> float:
    """Two strains at three temperatures, twice. Batches differ by 5%."""
    is_mutant, heat = np.arange(12) % 2, np.arange(12) // 4 * 5.0
    means = np.c_[4 + is_mutant, 0.18 + 0.03 * is_mutant + 0.004 * heat, 1 - 0.01 * heat]
    held = []
    for study in range(studies):
        family = FAMILIES[study % len(FAMILIES)]
        table = plate(family, means * rng.normal(1, 0.05, means.shape), sampling, rng)
        table["strain"] = np.repeat(np.where(is_mutant, "mutant", "wt"), sampling[0])
        table["temperature"] = np.repeat(25 + heat, sampling[0])
        true = np.array([truth(family, shape, 1.5 * END) for shape in means])
        slopes = np.linalg.lstsq(np.c_[is_mutant, heat, np.ones(12)], true)[0][:2]
        wanted = pd.DataFrame(slopes, ["strain", "temperature"], ["lag", "max_rate", "plateau"])
        found = inoculum.kinetics(table).effects.dropna(subset="low")
        held += [
            row.low <= wanted.loc[row.column, row.parameter] <= row.high
            for row in found[
                found["parameter"].isin(wanted) & found["reference"].ne("25")
            ].itertuples()
        ]
    return float(np.mean(held))


def speed(rng) -> pd.DataFrame:
    sampling = SAMPLINGS["200 readings, lingering noise, bubbles"]
    parts = [plate(one, random_shapes(48, rng), sampling, rng) for one in FAMILIES[2:]]
    wells = [f"{row}{column:02}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
    table = pd.concat(parts).assign(
        batch=np.repeat(wells, 200),
        strain=np.repeat(list("abcdefgh"), 48 * 200),
        dose=np.tile(np.repeat([0, 1, 2, 4], 200), 96),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "plate.csv"
        table.round(4).to_csv(path, index=False)
        runs = {
            "inoculum kinetics, with intervals, effects and report": product(
                "kinetics", path, "--out", Path(folder) / "out", "--quiet"
            ),
            "curve_fit loop, rates alone": run(sys.executable, PEER, path),
        }
    return pd.DataFrame(
        {"384 wells of 200 readings": name, "seconds": one.seconds, "MB": one.peak_mb}
        for name, one in runs.items()
    )


def main() -> None:
    rng = np.random.default_rng(7)
    rows = [
        {"sampling": name, **parameters(sampling, rng), "effects held": effects_held(sampling, rng)}
        for name, sampling in SAMPLINGS.items()
    ]
    publish("kinetics", pd.DataFrame(rows))
    publish("speed_kinetics", speed(rng))


if __name__ == "__main__":
    main()
