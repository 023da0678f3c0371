"""How often the 95% interval of a concentration holds the truth, on simulated runs."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import publish

import inoculum
from inoculum.data.records import Axis, RecordSet

LEVELS, SAMPLES, STUDIES, COMPOUNDS = np.array([2, 5, 10, 25, 50, 100]), 12, 8, 8
# The response to an amount, and the scatter of one injection.
CASES = {
    "line, 1% scatter": (lambda x: x, 0.01),
    "line, 3% scatter": (lambda x: x, 0.03),
    "line, 10% scatter": (lambda x: x, 0.1),
    "levelling off, 3% scatter": (lambda x: 60 * (1 - np.exp(-x / 60)), 0.03),
}


def scores(found, truth):
    held = (found.low <= truth) & ~(found.high < truth)
    errors = (found.values / truth - 1).abs()[truth >= [x.low for x in found.calibrations]]
    return {"coverage": held.to_numpy().mean(), "median error": np.nanmedian(errors)}


def lone_peaks(response, scatter, seed, scratch):
    rng, names = np.random.default_rng(seed), [f"c{at}" for at in range(COMPOUNDS)]
    unknown = np.exp(rng.uniform(*np.log(LEVELS[[0, -1]]), (SAMPLES, COMPOUNDS)))
    truth = pd.DataFrame(np.r_[np.outer(LEVELS, np.ones(COMPOUNDS)), unknown], columns=names)
    times, tops = np.arange(0, COMPOUNDS + 1, 0.01), np.arange(COMPOUNDS) + 1
    heights = response(truth.to_numpy()) * rng.normal(1, scatter, truth.shape)
    values = heights @ np.exp(-0.5 * ((times - tops[:, None]) / 0.04) ** 2)
    roles = ["standard"] * len(LEVELS) + ["sample"] * SAMPLES
    sheet = truth.astype(str).assign(file=truth.index.astype(str), label="", group="", role=roles)
    records = RecordSet(
        rng.normal(values, 0.1),
        (Axis("retention_time", "min", times),),
        "chromatogram",
        sheet.assign(synthetic=False),
    )
    pd.DataFrame({"compound": names, "retention_time": tops}).to_csv(scratch / "list.csv")
    found = inoculum.peaks(records, compounds=scratch / "list.csv").concentrations
    samples = {x: getattr(found, x)[len(LEVELS) :] for x in ("values", "low", "high")}
    return scores(type(found)(**vars(found) | samples), truth[len(LEVELS) :][list(found.values)])


def fermentations(seed, scratch):
    lab = inoculum.simulate("hplc", scratch / f"lab{seed}", seed=seed).folder
    result = inoculum.peaks(lab / "runs", compounds=lab / "compounds.csv")
    truth = pd.DataFrame(json.loads((lab / "truth.json").read_text())["concentrations"]).T
    return scores(result.concentrations, truth.loc[result.sheet["file"]].reset_index(drop=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        rows = {
            case: [lone_peaks(*CASES[case], seed, Path(name)) for seed in range(STUDIES)]
            for case in CASES
        }
        rows["fermentations"] = [fermentations(seed, Path(name)) for seed in range(1, 4)]
    means = pd.DataFrame({case: pd.DataFrame(each).mean() for case, each in rows.items()})
    publish("concentrations", means.T.reset_index(names="simulated case"))
