"""A rice fermentation in which ten taxa succeed one another as their acid lowers the pH."""

from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.io.tables.writing import whole_numbers
from inoculum.io.text import write_frame

# Growth a day at 30 degrees, the pH that stops it, acid made for the sugar used, and first share.
TAXA = pd.DataFrame(
    [
        ("Enterobacter", "Proteobacteria;Gammaproteobacteria;Enterobacterales", 3.6, 4.9, 0.1, 25),
        ("Pantoea", "Proteobacteria;Gammaproteobacteria;Enterobacterales", 2.6, 5.1, 0.1, 25),
        ("Citrobacter", "Proteobacteria;Gammaproteobacteria;Enterobacterales", 3.4, 4.8, 0.1, 8),
        ("Escherichia", "Proteobacteria;Gammaproteobacteria;Enterobacterales", 3.8, 4.8, 0.2, 4),
        ("Ralstonia", "Proteobacteria;Betaproteobacteria;Burkholderiales", 1.2, 5.2, 0.0, 12),
        ("Bacillus", "Firmicutes;Bacilli;Bacillales", 2.4, 5.0, 0.1, 15),
        ("Enterococcus", "Firmicutes;Bacilli;Lactobacillales", 3.6, 4.5, 0.7, 4),
        ("Lactococcus", "Firmicutes;Bacilli;Lactobacillales", 3.9, 4.3, 0.8, 3),
        ("Leuconostoc", "Firmicutes;Bacilli;Lactobacillales", 3.3, 4.2, 0.5, 3),
        ("Pediococcus", "Firmicutes;Bacilli;Lactobacillales", 2.9, 3.3, 0.9, 1),
    ],
    columns=["name", "lineage", "growth", "lowest_ph", "acid", "share"],
).set_index("name")
DAYS = (0, 1, 2, 3, 4, 5, 7, 10)
PAPER_DAYS = (1, 3, 5, 7)
_STEPS_A_DAY = 96
_ACID_LIMIT = 0.1  # of detection, in g/L


def write_counts(folder: Path, seed: int, full_size: bool) -> None:
    """Write past batches with gaps, a running one, one in the paper's form, and the truth."""
    rng = np.random.default_rng(seed)
    truth = true_courses(201 if full_size else 25, rng)
    samples = measure(truth, rng)
    is_running = samples["batch"] == samples["batch"].iloc[-1]
    running = samples[is_running & (samples["day"] <= 2)]
    tables = {
        "batches.csv": _with_gaps(samples[~is_running], rng),
        "running.csv": running,
        "paper_form.csv": _paper_form(samples[samples["batch"] == samples["batch"].iloc[0]]),
        "truth.csv": truth.round(4),
    }
    for name, frame in tables.items():
        write_frame(_as_typed(frame, censored=name != "truth.csv"), folder / name)


def true_courses(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Every six hours, without noise, and with the taxa in percent."""
    growth, lowest_ph, acid_yield, share = (
        TAXA[name].to_numpy(float) for name in ("growth", "lowest_ph", "acid", "share")
    )
    brown = np.arange(count) % 2 == 1
    temperature = np.where(np.arange(count) // 2 % 2, 30, 25)
    # Bran buffers the mash, and brings more Bacillus and Pantoea with it.
    buffering = np.where(brown, 5.0, 3.6) * rng.lognormal(0, 0.08, count)
    cells = 1e-4 * share * rng.lognormal(0, 0.5, (count, len(TAXA)))
    cells[np.ix_(brown, TAXA.index.isin(["Bacillus", "Pantoea"]))] *= 2.5
    vigour = (1.07 ** (temperature - 30) * rng.lognormal(0, 0.12, count))[:, None]
    growth = growth * vigour * rng.lognormal(0, 0.04, cells.shape)
    sugar, acid = rng.normal(30, 1.5, count), np.zeros(count)

    states = []
    for step in range(DAYS[-1] * _STEPS_A_DAY + 1):
        ph = 3.4 + 3.0 / (1 + 2.5 * acid / buffering)
        if step % (_STEPS_A_DAY // 4) == 0:
            state = {
                "batch": [f"B{at + 1:0{len(str(count))}}" for at in range(count)],
                "label": np.where(brown, "brown rice", "white rice"),
                "temperature": temperature,
                "day": step / _STEPS_A_DAY,
                "pH": ph,
                "sugar": sugar,
                "lactic_acid": acid,
            }
            shares = 100 * cells / cells.sum(axis=1, keepdims=True)
            states.append(pd.DataFrame(state | dict(zip(TAXA.index, shares.T, strict=True))))
        comfort = np.tanh(ph[:, None] - lowest_ph)
        grown = cells * growth * comfort.clip(min=0) * (sugar / (sugar + 10))[:, None]
        used = grown / _STEPS_A_DAY
        cells = cells + used + 2 * cells * comfort.clip(max=0) / _STEPS_A_DAY
        sugar, acid = sugar - 3 * used.sum(axis=1), acid + 3 * used @ acid_yield
    return pd.concat(states).sort_values(["batch", "day"], ignore_index=True)


def measure(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The samples of `DAYS`: chemistry with noise, and overdispersed reads of differing depth."""
    samples = truth[truth["day"].isin(DAYS)].reset_index(drop=True)
    count = len(samples)
    samples["pH"] = (samples["pH"] + rng.normal(0, 0.03, count)).round(2)
    for name in ("sugar", "lactic_acid"):
        samples[name] = (samples[name] * rng.lognormal(0, 0.03, count)).round(2)
    weights = rng.gamma(5 * samples[TAXA.index].to_numpy())
    depth = rng.lognormal(np.log(20_000), 0.5, count).astype(int)
    samples[TAXA.index] = rng.multinomial(depth, weights / weights.sum(axis=1, keepdims=True))
    return samples


def _with_gaps(samples: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Single analyses are lost, and now and then a sample's whole sequencing."""
    chemistry, taxa = ["pH", "sugar", "lactic_acid"], list(TAXA.index)
    gappy = samples.astype(dict.fromkeys(taxa, float))
    gappy[chemistry] = gappy[chemistry].mask(rng.random((len(gappy), len(chemistry))) < 0.1)
    gappy.loc[rng.random(len(gappy)) < 0.08, taxa] = np.nan
    return gappy


def _paper_form(batch: pd.DataFrame) -> pd.DataFrame:
    names = {
        "Rank": "Genus",
        "Taxonomy": [f"Bacteria;{lineage}" for lineage in TAXA["lineage"]],
        "Name": TAXA.index,
    }
    counts = batch.set_index("day")[TAXA.index]
    return pd.DataFrame(names | {f"Day {day}": counts.loc[day].to_numpy() for day in PAPER_DAYS})


def _as_typed(frame: pd.DataFrame, *, censored: bool) -> pd.DataFrame:
    columns: dict[str, Vector] = {
        name: whole_numbers(frame[name].to_numpy()) for name in frame.select_dtypes("float")
    }
    if censored and "lactic_acid" in frame:
        columns["lactic_acid"][frame["lactic_acid"] < _ACID_LIMIT] = f"<{_ACID_LIMIT}"
    return frame.assign(**columns)
