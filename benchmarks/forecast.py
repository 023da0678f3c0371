"""Forecasts of unseen batches: error against the baselines, coverage, timing and flags.

Each batch is forecast from its first samples and the other batches. The scoring here shares no
code with the product's own back-test.
"""

import numpy as np
import pandas as pd
from harness import DATA, publish

from inoculum.forecasting import ForecastRequest
from inoculum.forecasting.batches import prepare_batches
from inoculum.forecasting.history import History
from inoculum.forecasting.outlook import look_ahead
from inoculum.forecasting.parting import read_cellar
from inoculum.simulation.counts import TAXA, measure, true_courses

# Table, time column, samples given, options.
TABLES = [
    ("syncom", "hour", 2, {}),
    ("ecoli", "hour", 2, {"ignore": ["tryptophan", "ammonium"]}),
    ("ecoli", "hour", 2, {}),
    ("olives", "day", 3, {"min_depth": 100}),
]


def outlooks(past, running, until=None, **options):
    """What `inoculum.forecast` computes, less its back-test."""
    batches = prepare_batches(read_cellar(ForecastRequest(past, running=running, **options)), until)
    return look_ahead(batches.running, History.of(batches, 0), batches, coverage=0.9, seed=0)


def line(times, values, wanted):
    """Straight between the known points, and onward past the last."""
    times, values = np.asarray(times), np.asarray(values)
    if len(times) == 1:
        return np.full(len(wanted), values[0])
    slope = (values[-1] - values[-2]) / (times[-1] - times[-2])
    return np.interp(wanted, times, values) + slope * (wanted - times[-1]).clip(min=0)


def scored_cells(name, time, given, options):
    raw = pd.read_csv(DATA / "tables" / f"{name}.csv").sort_values(["batch", time])
    table = raw.drop(columns=options.get("ignore", []))
    columns = list(table.select_dtypes("number").drop(columns=time))
    design = [column for column in table.select_dtypes(exclude="number") if column != "batch"]
    if "min_depth" in options:
        depth = table[columns].sum(axis=1)
        shares = 100 * table[columns].div(depth.where(depth >= options["min_depth"]), axis=0)
        table = table.assign(**shares)
    table = table.assign(sample=table.groupby("batch").cumcount())

    for batch, rows in table.groupby("batch"):
        head, tail, past = rows.iloc[:given], rows.iloc[given:], table[table["batch"] != batch]
        if head[columns].isna().all(axis=None):
            continue
        curves = outlooks(raw[raw["batch"] != batch], raw.loc[head.index], **options)[0].curves
        alike = past[(past[design] == rows[design].iloc[0]).all(axis=1)]
        for column, curve in curves.groupby("column"):
            last = head[column].dropna()
            mean = past.groupby("sample")[column].mean().reindex(tail["sample"]).to_numpy()
            same = alike.groupby("sample")[column].mean().reindex(tail["sample"]).to_numpy()
            cells = {
                **{
                    key: line(curve["time"], curve[key], tail[time].to_numpy()).clip(min=0)
                    for key in ("forecast", "low", "high")
                },
                "truth": tail[column].to_numpy(),
                "mean past curve": mean,
                "last value": last.iloc[-1] if len(last) else mean,
                "same design": same if design else np.nan,
            }
            yield (pd.DataFrame(cells) / table[column].std()).dropna(subset="truth")


def real_tables():
    for name, time, given, options in TABLES:
        cells = pd.concat(scored_cells(name, time, given, options))
        methods = ["forecast", "mean past curve", "last value", "same design"]
        rmse = np.sqrt((cells[methods].sub(cells["truth"], axis=0) ** 2).mean())
        best = min(rmse["mean past curve"], rmse["last value"])
        present = cells[(cells["truth"] != 0) | (cells["last value"] != 0)]
        yield {
            "table": name + ", complete columns" * ("ignore" in options),
            "samples given": given,
            "rmse": rmse["forecast"],
            "over better baseline": rmse["forecast"] / best,
            "same design over it": rmse["same design"] / best,
            "90% band holds": present["truth"].between(present["low"], present["high"]).mean(),
            "band width": (present["high"] - present["low"]).mean(),
        }


def simulated_times(studies=100):
    """A new simulated study each time, scored against the noiseless course of its last batch."""
    conditions = {"pH < 4.6": ("pH", -1, 4.6), "Pediococcus > 90": ("Pediococcus", 1, 90)}
    for past_count in (6, 24):
        rows = []
        for seed in range(studies):
            rng = np.random.default_rng(1000 + seed)
            truth = true_courses(past_count + 4, rng)
            samples = measure(truth, rng)
            names = samples["batch"].unique()
            past, name = samples[samples["batch"].isin(names[:past_count])], rng.choice(names[-4:])
            running = samples[(samples["batch"] == name) & (samples["day"] <= 2)]
            true = truth[truth["batch"] == name]
            fine = np.linspace(0, 10, 1001)
            for until, (column, sign, limit) in conditions.items():
                met = fine[sign * np.interp(fine, true["day"], true[column]) > sign * limit]
                (result,) = outlooks(past, running, until)
                row = {"until": until, "truth": met[0] if len(met) else np.inf}
                stalled = _stalled(samples[samples["batch"] == name])
                (halted,) = outlooks(past, stalled, until)
                row |= vars(result.crossing) | {"flagged": result.outside_range}
                row |= {"sound stalled": bool(result.stalls), "stall found": bool(halted.stalls)}
                rows.append(row | {"stalled flagged": halted.outside_range or bool(halted.stalls)})
        for until, found in pd.DataFrame(rows).groupby("until", sort=False):
            met = found[np.isfinite(found["truth"])]
            yield {
                "past batches": past_count,
                "until": until,
                "median error, days": (met["time"] - met["truth"]).abs().median(),
                "90% interval holds": found["truth"].between(found["low"], found["high"]).mean(),
                "not met": 1 - len(met) / len(found),
                "forecast not met": found["chance_not_met"].mean(),
                "sound flagged": found["flagged"].mean(),
                "stalled flagged": found["stalled flagged"].mean(),
                "sound called stalled": found["sound stalled"].mean(),
                "stalled called so": found["stall found"].mean(),
            }


def _stalled(batch):
    """The batch up to day 3, had nothing happened after day 1."""
    rows = batch[batch["day"] <= 3].copy()
    measures = ["pH", "sugar", "lactic_acid", *TAXA.index]
    rows.loc[rows["day"] > 1, measures] = np.nan
    return rows.ffill()


if __name__ == "__main__":
    publish("forecast", pd.DataFrame(real_tables()))
    publish("forecast_times_simulated", pd.DataFrame(simulated_times()))
