"""The paper's Table 3 on real tables, beside the default and SDV, and how fast the GANs converge.

    python benchmarks/table_synthesis.py [--seconds S] [TABLE ...]

Each GAN gets the CPU time that CTGAN took on the same rows, on one thread. All tables take about
fifteen minutes, and five more the first time, for SDV. With `--seconds`, each GAN gets that
long, and SDV is left out.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
import torch
from harness import RESULTS, publish
from table_cases import PEERS, SEEDS, TABLES, Case, case, sdv_rows
from threadpoolctl import threadpool_limits

from inoculum.data.relations import learn_relations
from inoculum.features.autoencoders.training import repeatable
from inoculum.fidelity.tables import faults, learners
from inoculum.fidelity.tables.distributions import distribution_scores
from inoculum.fidelity.tables.sides import Scale
from inoculum.page.figures import MARKERS, panels
from inoculum.synthesis.tables.coding import encode
from inoculum.synthesis.tables.gan.training import Gan
from inoculum.synthesis.tables.guarantees import Guarantees
from inoculum.synthesis.tables.methods import GANS
from inoculum.synthesis.tables.orders import Order, fill_orders
from inoculum.synthesis.tables.recombination import Recombiner

CHECK_EVERY = 10
PAPER = ["pearson", "mae", "rmse", "prd", "frechet", "mirror_association", "mmd"]
CHECKS = ["detection", "utility", "near_copies", "impossible"]


def default_rows(case: Case) -> pd.DataFrame:
    rng, coded = np.random.default_rng(case.seed), encode(case.known, case.roles)
    order = Order({}, len(case.known))
    return fill_orders(
        [order], Recombiner(coded, rng), coded, case.known, Guarantees(case.known, case.roles), rng
    )


def gan_rows(method: str, case: Case, seconds: float) -> tuple[pd.DataFrame, dict[int, float]]:
    """Its rows and its history. Encoding and checks count, and time is kept back for drawing."""
    deadline = time.process_time() + seconds
    rng, coded = np.random.default_rng(case.seed), encode(case.known, case.roles)
    with repeatable(case.seed):
        gan, lap = Gan(coded, rng, *GANS[method], torch.device("cpu")), 0.0
        while (start := time.process_time()) + lap + 0.2 < deadline:
            gan.train(CHECK_EVERY)
            lap = time.process_time() - start
    rows = fill_orders(
        [Order({}, len(case.known))],
        gan,
        coded,
        case.known,
        Guarantees(case.known, case.roles),
        rng,
    )
    return rows, gan.history


def scores(made: pd.DataFrame, case: Case) -> dict[str, float]:
    """The paper's scores against the known rows; detection and utility on the unseen batches."""
    if case.time and "batch" not in made:
        made = made.assign(batch=made.index)
    scale = Scale(case.known, case.roles)
    known, unseen, side = map(scale.side, (case.known, case.unseen, made))
    gaps = faults.measure_gaps(known, known, side, scale)
    relations = learn_relations(case.known, case.roles)
    broken = faults.impossibilities(made, case.known, case.roles, relations)
    return distribution_scores(known, side, scale) | {
        "detection": learners.detection(unseen, side, scale, 0),
        "utility": learners.utility(known, side, unseen, scale, case.target, 0).made,
        "near_copies": gaps.near_share(gaps.made),
        "impossible": broken.any(axis=1).mean(),
    }


def measure(seconds: float | None, case: Case) -> tuple[list[dict], list[dict]]:
    made = {"known rows": case.known, "default": default_rows(case)}
    keys, curves = {"table": case.name, "seed": case.seed}, []
    for method in GANS:
        made[method], history = gan_rows(method, case, seconds or sdv_rows("ctgan", case)[1])
        curves += [{**keys, "method": method, "step": k, "mmd": v} for k, v in history.items()]
    made |= {f"SDV {method}": sdv_rows(method, case)[0] for method in PEERS if not seconds}
    return [{**keys, "method": name, **scores(rows, case)} for name, rows in made.items()], curves


def convergence(curves: pd.DataFrame) -> pd.DataFrame:
    """Plot the mean over seeds, and give it at 50 and 100 steps and at its least."""
    by_step = curves.groupby(["table", "method", "step"], sort=False)["mmd"]
    means = by_step.mean()[by_step.count() == len(SEEDS)].reset_index()
    figure, plots = panels(means["table"].nunique(), columns=2)
    for plot, (name, table) in zip(plots, means.groupby("table", sort=False), strict=True):
        for marker, (method, line) in zip(
            MARKERS, table.groupby("method", sort=False), strict=False
        ):
            plot.plot("step", "mmd", data=line, label=method, marker=marker, markevery=0.15)
        plot.set(title=name, xlabel="generator steps", ylabel="MMD", ylim=(0, None))
    plots[0].legend()
    figure.savefig(RESULTS / "table_convergence.png", dpi=80)
    wide = means.pivot_table("mmd", ["table", "method"], "step", sort=False)
    steps = means.groupby(["table", "method"])["step"].max()
    columns = {"at 50": wide.get(50), "at 100": wide.get(100), "least": wide.min(axis=1)}
    return pd.DataFrame(columns).assign(steps=steps).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--seconds", type=float)
    given = parser.parse_args()
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its imports are untimed for SDV too
    cases = [case(name, seed) for name in given.tables or TABLES for seed in SEEDS]
    results, curves = (
        pd.DataFrame([row for part in parts for row in part])
        for parts in zip(*map(partial(measure, given.seconds), cases), strict=True)
    )
    results.to_csv(RESULTS / "table_synthesis_runs.csv", index=False)
    by_seed = results.groupby(["method", "seed"], sort=False)[PAPER + CHECKS].mean()
    by_method = by_seed.groupby("method", sort=False)
    publish("table_synthesis", by_method.mean().reset_index())
    publish("table_synthesis_deviation_over_seeds", by_method.std().reset_index())
    for score in ("detection", "utility"):
        table = results.pivot_table(score, "method", "table", sort=False)
        publish(f"table_synthesis_{score}", table.reset_index())
    publish("table_convergence", convergence(curves))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
