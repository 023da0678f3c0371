"""Times of a condition on sparse and dense courses; stalls; fits with no past; a cellar's speed.

Courses are thinned before the forecast sees them, and the truth comes from all their readings.
The peer is the median time of past batches of the same design, read off straight lines.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from forecast import outlooks
from harness import DATA, product, publish
from scipy.special import expit

HOURS = np.arange(0, 48.1, 0.5)
# Each rises from about 0 to about 1, at a `pace` near 1.
SHAPES = {
    "two phases": lambda t, pace: (
        0.45 * expit(0.7 * (pace * t - 8)) + 0.55 * expit(0.4 * (pace * t - 26))
    ),
    "Gompertz": lambda t, pace: np.exp(-np.exp(-0.25 * (pace * t - 10))),
    "straight": lambda t, pace: pace * t / 48,
    "long lag": lambda t, pace: expit(0.5 * (t - 20 / pace)),
    "first order": lambda t, pace: 1 - np.exp(-0.09 * pace * t),
    "sudden stop": lambda t, pace: np.minimum(0.03 * np.exp(0.25 * pace * t), 1),
}
# Table, column, sign, limit, time of the forecast, times kept.
REAL = [
    ("plate", "OD", ">", 1, 3, [0, 3, 12, 24]),
    ("plate", "OD", ">", 1, 3, None),
    ("acidification", "pH", "<", 6.5, 3.1, [0, 3, 10, 22]),
    ("plasmids", "OD", ">", 0.25, 4, [0, 4, 24, 42]),
]


def simulated(shape, rng, count=24, pace=1.0, name="b"):
    """Four designs of unlike pace."""
    paces = pace * np.resize([0.8, 0.95, 1.1, 1.3], count) * rng.lognormal(0, 0.08, count)
    values = [rng.lognormal(0, 0.04) * SHAPES[shape](HOURS, one) for one in paces]
    return pd.DataFrame(
        {
            "batch": np.repeat([f"{name}{at:02}" for at in range(count)], len(HOURS)),
            "kind": np.repeat(np.resize(list("abcd"), count), len(HOURS)),
            "hour": np.tile(HOURS, count),
            "y": 0.05 + np.ravel(values) + rng.normal(0, 0.006, count * len(HOURS)),
        }
    )


def thinned(table, times):
    if times is None:
        return table
    nearest = [(table["hour"] - time).abs().groupby(table["batch"]).idxmin() for time in times]
    return table.loc[np.unique(nearest)]


def crossings(table, column, sign, limit):
    def first(rows):
        excess = (rows[column].to_numpy() - limit) * (1 if sign == ">" else -1)
        around = slice(max((excess > 0).argmax() - 1, 0), (excess > 0).argmax() + 1)
        return (
            np.interp(0, excess[around], rows["hour"].iloc[around]) if excess.max() > 0 else np.inf
        )

    return table.groupby("batch").apply(first)


def answers(past, heads, whole, column, sign, limit):
    """A row for each running batch that had not met the condition yet."""
    truth, before = (crossings(rows, column, sign, limit) for rows in (whole, past))
    both, end = pd.concat([past, heads]).groupby("batch"), past["hour"].max()
    design = both.first().loc[:, both.nunique().max() == 1].apply(tuple, axis=1)
    for one in outlooks(past, heads, f"{column} {sign} {limit}"):
        name = one.course.name
        if truth[name] > one.now:
            alike = before[design[before.index] == design[name]]
            peer = (alike if len(alike) else before).median()
            times = [truth[name], one.crossing.time, one.crossing.low, one.crossing.high, peer]
            yield [*np.minimum(times, end), bool(one.stalls)]


def scores(rows):
    truth, time, low, high, peer, stalled = np.array(list(rows)).T
    return {
        "error, h": np.abs(time - truth).mean(),
        "peer's error": np.abs(peer - truth).mean(),
        "90% interval holds": np.mean((low <= truth) & (truth <= high)),
        "width, h": np.mean(high - low),
        "called stalled": stalled.mean(),
    }


def real_times():
    for name, *condition, given, kept in REAL:
        table = pd.read_csv(DATA / "courses" / f"{name}.csv", dtype={"batch": str})
        seen, rows = thinned(table, kept), []
        for fold in range(4):
            is_out = seen["batch"].isin(seen["batch"].unique()[fold::4])
            heads = seen[is_out & (seen["hour"] <= given)]
            rows += answers(seen[~is_out], heads, table, *condition)
        yield {"table": name, "sampled at": kept or "every reading"} | scores(rows)


def simulated_times():
    def staggered(table, rng):
        return table[(table["hour"] % 48 == 0) | (rng.random(len(table)) < 0.05)]

    def four(table, _):
        return thinned(table, [0, 6, 24, 48])

    # How past and running batches are sampled, the time of the forecast, and the running pace.
    plans = {
        "dense": (lambda table, _: table, lambda table, _: table, 7, 1),
        "four samples": (four, four, 6, 1),
        "four samples, running one dense": (four, lambda table, _: table, 10, 1),
        "at random times": (staggered, staggered, 12, 1),
        "dense, at half the pace": (lambda table, _: table, lambda table, _: table, 20, 0.5),
    }
    for plan, (of_past, of_running, given, pace) in plans.items():
        rng, rows = np.random.default_rng(0), []
        for shape in SHAPES:
            past, whole = of_past(simulated(shape, rng), rng), simulated(shape, rng, 16, pace, "r")
            heads = of_running(whole, rng).query(f"hour <= {given}")
            rows += answers(past, heads, whole, "y", ">", 0.75)
        yield {"sampling": plan} | scores(rows)


def with_no_past():
    rng = np.random.default_rng(0)
    tables = {shape: simulated(shape, rng, 4) for shape in SHAPES}
    for name, column in {"plate": "OD", "acidification": "pH", "plasmids": "OD"}.items():
        table = pd.read_csv(DATA / "courses" / f"{name}.csv", dtype={"batch": str})
        some = table[table["batch"].isin(table["batch"].unique()[::7])]
        tables[name] = some[["batch", "hour"]].assign(y=some[column])
    for name, table in tables.items():
        row, end, height = {"course": name}, table["hour"].max(), np.ptp(table["y"])
        for share, count in [(0.15, 4), (0.3, 5), (0.3, 50), (0.6, 7)]:
            heads, cells = thinned(table, np.linspace(0, share * end, count)), []
            for one in (one for one in outlooks(heads, "all") if not one.refusal):
                later = table[table["hour"].between(one.times[0], one.end)]
                later = later[later["batch"] == one.course.name]
                low, high = (
                    np.interp(later["hour"], one.times, one.curves[key]) for key in ("low", "high")
                )
                cells += zip(later["y"].between(low, high), (high - low) / height, strict=True)
            key = f"{count} samples to {share:.0%}"
            row[f"{key}: holds"], row[f"{key}: width"] = np.mean(cells or [(np.nan,) * 2], axis=0)
        yield row


def stalls():
    rng = np.random.default_rng(0)
    for every in (0.5, 4):
        rows = []
        for shape in SHAPES:
            past, heads = (simulated(shape, rng, 16, name=name) for name in "br")
            past, heads = (rows[rows["hour"] % every == 0] for rows in (past, heads))
            ages = dict(zip(heads["batch"].unique(), rng.uniform(4, 44, 16), strict=True))
            sound = heads[heads["hour"] <= heads["batch"].map(ages)]
            level = 0.4 + rng.normal(0, 0.006, len(heads))
            stops = heads["batch"].map(crossings(heads, "y", ">", 0.4))
            stuck = heads.assign(y=heads["y"].where(heads["hour"] < stops, level))
            stuck = stuck[stuck["hour"] <= stops + 12]
            found = [outlooks(past, rows, "y > 0.75") for rows in (sound, stuck)]
            rows.append([np.mean([bool(one.stalls) for one in each]) for each in found])
            rows[-1].append(np.mean([one.crossing.chance_not_met for one in found[1]]))
        names = ["sound called stalled", "stalled for 12 h, found", "their chance not met"]
        yield {"sampled every, h": every} | dict(zip(names, np.mean(rows, axis=0), strict=True))


def speed():
    rng = np.random.default_rng(0)
    past, heads = simulated("Gompertz", rng, 30), simulated("Gompertz", rng, 50, name="r")
    heads = heads[heads["hour"] <= heads["batch"].str[1:].astype(int) / 2 + 2]
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("past.csv", "running.csv", "out")]
        past.to_csv(files[0], index=False)
        for name, running in {
            "one": heads[heads["batch"] == "r12"],
            "50 of 50 ages": heads,
        }.items():
            running.to_csv(files[1], index=False)
            options = [
                "--running",
                files[1],
                "--until",
                "y > 0.95",
                "--out",
                files[2],
                "--overwrite",
            ]
            seconds = min(product("forecast", files[0], *options).seconds for _ in range(3))
            yield {"running batches": name, "seconds": seconds}


if __name__ == "__main__":
    for rows in (real_times, simulated_times, with_no_past, stalls, speed):
        publish(f"forecast_{rows.__name__}", pd.DataFrame(rows()))
