"""Simulated refractive-index HPLC of yeast fermentations, with standards, blanks and QC runs."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from inoculum.core.arrays import Vector
from inoculum.data.records import Axis, Record
from inoculum.io.records.folders import write_truth
from inoculum.io.records.matrix import write_matrix
from inoculum.io.text import write_frame
from inoculum.simulation.elution import drift_knots, drifted, tailing_peaks

DRIFT = 0.003
RUN_MINUTES, POINTS, FULL_POINTS = 26.0, 1300, 7800
# Minutes; height for each g/L; g/L in the top standard; g made from each g of glucose.
COMPOUNDS = pd.DataFrame(
    [
        ("glucose", 9.6, 900, 25, -1),
        ("succinate", 12.3, 520, 2, 0.012),
        ("lactate", 12.8, 500, 2, 0.02),
        ("glycerol", 13.8, 560, 5, 0.05),
        ("acetate", 15.5, 300, 2, 0.018),
        ("ethanol", 21.8, 210, 25, 0.45),
    ],
    columns=["compound", "retention_time", "height", "top", "yield"],
).set_index("compound")
# Minutes and heights of what the medium holds besides, and of the dips that water leaves.
MEDIUM = {6.6: 5000, 7.9: 420, 8.4: 160, 10.9: 90, 17.4: 60}
DIPS = {5.9: -120, 18.6: -70}
WIDTHS = (0.04, 0.22)  # deviation in minutes, at the start and the end of the run
LEVELS = (0.02, 0.05, 0.1, 0.25, 0.5, 1)  # of the top standard
BATCHES, HOURS, HOURS_SO_FAR = 8, (0, 6, 12, 18, 24, 30, 40), 4
NOISE, WANDER, INJECTION_SPREAD = 1.0, 15.0, 0.01


def write_hplc(folder: Path, seed: int, full_size: bool, drift: float = DRIFT) -> None:
    """Write finished batches in runs/, a running one in next/, and the lab's two tables."""
    rng = np.random.default_rng(seed)
    times = np.linspace(0, RUN_MINUTES, FULL_POINTS if full_size else POINTS)
    *finished, running = (_batch(f"B{number + 1}", rng) for number in range(BATCHES + 1))
    sequences = {"runs": _sequence(pd.concat(finished), rng), "next": running[:HOURS_SO_FAR]}
    truth: dict[str, dict[str, float]] = {}
    for name, vials in sequences.items():
        (folder / name).mkdir()
        files = [f"simulated_{name}_{number + 1:02}.csv" for number in range(len(vials))]
        vials = vials.set_axis(files)
        for file, shifts in zip(files, drift_knots(drift, len(files), rng), strict=True):
            values = _trace(times, vials.loc[file], shifts, rng)
            record = Record(values, (Axis("retention_time", "min", times),), "chromatogram")
            write_matrix(record, folder / name / file)
        write_frame(_sheet(vials), folder / name / "samples.csv")
        truth |= vials[COMPOUNDS.index].round(5).to_dict("index")
    write_frame(COMPOUNDS["retention_time"].reset_index(), folder / "compounds.csv")
    offline = pd.concat([*finished, sequences["next"]])[["batch", "time (h)", "OD600"]]
    write_frame(offline, folder / "offline.csv")
    write_truth({"seed": seed, "drift": drift, "concentrations": truth}, folder)


def _batch(name: str, rng: np.random.Generator) -> pd.DataFrame:
    """Glucose is used up along a logistic curve. Samples rich in it are diluted."""
    hours, pace = np.array(HOURS), rng.lognormal(0, 0.15)
    sugar, share = rng.normal(40, 2), expit(0.22 * pace * hours - 4)
    used = sugar * (share - share[0]) / (1 - share[0])
    yields = COMPOUNDS["yield"] * np.r_[1, rng.lognormal(0, 0.08, len(COMPOUNDS) - 1)]
    vials = pd.DataFrame(np.outer(used, yields), columns=COMPOUNDS.index)
    vials["glucose"] += sugar
    density = (0.2 + 0.3 * used) * rng.lognormal(0, 0.04, len(hours))
    described = {"role": "sample", "batch": name, "time (h)": hours, "OD600": density.round(2)}
    return vials.assign(**described, dilution=np.where(vials["glucose"] > 20, 2, 1))


def _sequence(samples: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A blank, the standards, the samples in random order among pooled QC runs, and a blank."""
    standards = pd.DataFrame(np.outer(LEVELS, COMPOUNDS["top"]), columns=COMPOUNDS.index)
    blank = pd.DataFrame(0.0, [0], COMPOUNDS.index).assign(role="blank")
    pool = samples[COMPOUNDS.index].mean().to_frame().T.assign(role="qc")
    shuffled = samples.iloc[rng.permutation(len(samples))]
    blocks = [one for at in range(0, len(samples), 14) for one in (shuffled[at : at + 14], pool)]
    vials = pd.concat([blank, standards.assign(role="standard"), pool, *blocks, blank])
    return vials.fillna({"dilution": 1})


def _sheet(vials: pd.DataFrame) -> pd.DataFrame:
    sheet = vials[["role", "batch", "time (h)", "dilution"]].assign(
        **{"run order": np.arange(len(vials)) + 1}
    )
    known = vials.loc[vials["role"] == "standard", COMPOUNDS.index].round(6).add_suffix(" (g/L)")
    return (sheet.join(known) if len(known) else sheet).convert_dtypes().reset_index(names="file")


def _trace(times: Vector, vial: pd.Series, shifts: Vector, rng: np.random.Generator) -> Vector:
    medium = np.array([*MEDIUM.values()]) * (vial["role"] in ("sample", "qc"))
    heights = np.r_[vial[COMPOUNDS.index].to_numpy(float) * COMPOUNDS["height"], medium]
    heights = np.r_[heights / vial["dilution"], [*DIPS.values()]]
    tops = np.r_[COMPOUNDS["retention_time"], [*MEDIUM], [*DIPS]]
    widths = WIDTHS[0] + (WIDTHS[1] - WIDTHS[0]) * tops / RUN_MINUTES
    peaks = tailing_peaks(times, drifted(tops, shifts, RUN_MINUTES), widths) @ heights
    baseline = np.polynomial.chebyshev.chebval(
        2 * times / RUN_MINUTES - 1, rng.normal(0, WANDER, 4) / [1, 1, 2, 4]
    )
    injected = rng.lognormal(0, INJECTION_SPREAD)
    return (injected * peaks + baseline + rng.normal(0, NOISE, len(times))).round(2)
