"""The experiments of the GC-IMS autoencoder paper, on any folder of labelled 2D records.

    python benchmarks/paper_autoencoder.py              # simulated 769 x 174, candy and smoke
    python benchmarks/paper_autoencoder.py FOLDER       # such as the paper's own data

It gives Table I, the three accuracies, and figures 5 to 9 in results/paper_autoencoder_NAME.html.
The accuracies are measured twice: with the synthesiser fitted on the training records, and on
all records. The second leaks, and is here only to show by how much.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RESULTS, publish
from paper_autoencoder_figures import figures
from record_cases import (
    hits,
    paper_classifier,
    read_study,
    real_studies,
    simulated_study,
    some_of_each_class,
)
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from inoculum.core.folds import grouped_splits
from inoculum.features.autoencoders import transformer
from inoculum.features.autoencoders.double import STAGES, DoubleAutoencoder, validation_records
from inoculum.fidelity.records.reconstruction import measure_reconstruction
from inoculum.page.page import Page, Section
from inoculum.synthesis.latent_gaussian import LatentGaussian

SPLITS, HELD_OUT = 5, 5


def autoencoder(stage, size, options):
    if stage == "linear":
        return DoubleAutoencoder(size)
    steps = options.steps if stage == "transformer" else None
    return DoubleAutoencoder(size, stage, steps, options.device)


def table_one(samples, options):
    """Errors on held-out groups, which early stopping never saw; and the fitted samplers."""
    rows, fitted = [], {}
    for size in options.sizes:
        for stage in options.stages:
            coder, start = autoencoder(stage, size, options), time.perf_counter()
            cpu = time.process_time()
            result, fitted[stage, size] = measure_reconstruction(
                samples.X, samples.groups, coder, 0
            )
            share = (time.process_time() - cpu) / (time.perf_counter() - start)
            # On a busy machine, wall time would count the waiting.
            seconds = np.array(fitted[stage, size].autoencoder_.seconds_)
            seconds *= share if options.device == "cpu" else 1
            rows.append(
                {
                    "d": size,
                    "stage": stage,
                    "retention MSE x 1e4": 1e4 * result.first_stage_mse,
                    "drift MSE x 1e4": 1e4 * second_stage_error(fitted[stage, size], samples),
                    "record MSE x 1e4": 1e4 * result.mse,
                    "noise x 1e4": 1e4 * result.noise_floor,
                    "retention s": seconds[0],
                    "drift s": seconds[1],
                    "steps": " + ".join(map(str, result.steps)),
                }
            )
    return pd.DataFrame(rows), fitted


def second_stage_error(sampler, samples):
    """In the first stage's own latent units, so it compares no two autoencoders."""
    first, second = sampler.autoencoder_.stages_
    held = validation_records(len(samples), samples.groups, 0)
    rows = first.encode(sampler.scale_.transform(samples.X[held]).mT).mT
    return np.mean((second.decode(second.encode(rows)) - rows) ** 2)


def record_splits(y):
    """The paper's: five records of each class are held out, whatever their batch."""
    for seed in range(SPLITS):
        held = some_of_each_class(y, HELD_OUT, np.random.default_rng(seed))
        yield np.setdiff1d(np.arange(len(y)), held), held


def accuracies(samples, coder):
    leaky = LatentGaussian(autoencoder=coder, random_state=0)
    leaky.fit(samples.X, samples.y, samples.groups)
    ways = {
        "record": record_splits(samples.y),
        "group": grouped_splits(samples.groups, samples.y, SPLITS, 0),
    }
    rows = []
    for way, splits in ways.items():
        for seed, (train, test) in enumerate(splits):
            known, unseen = samples.take(train), samples.take(test)
            fair = clone(leaky).set_params(random_state=seed).fit(known.X, known.y, known.groups)
            real = hits(paper_classifier(seed), known, unseen).mean()
            for fitted_on, sampler, parents in (
                ("training records", fair, np.arange(len(train))),
                ("all records (leaks)", leaky, train),
            ):
                scores = with_synthetic(sampler, parents, known, unseen, seed)
                rows.append({"split by": way, "fitted on": fitted_on, "real": real, **scores})
    table = pd.DataFrame(rows).groupby(["split by", "fitted on"], sort=False)
    return table.agg(
        lambda share: f"{100 * share.mean():.1f} ± {100 * share.std():.1f}"
    ).reset_index()


def with_synthetic(sampler, parents, known, unseen, seed):
    made, labels = sampler.sample(parents)
    firsts = {"real": known.X, "reconstructed": sampler.decode(sampler.latents_[parents])}
    return {
        f"{name} + synthetic": hits(
            paper_classifier(seed),
            known.with_made(np.concatenate([X, made]), np.r_[known.y, labels]),
            unseen,
        ).mean()
        for name, X in firsts.items()
    }


def repeat_paper(name, study, options):
    errors, fitted = table_one(study.samples, options)
    publish(f"paper_autoencoder_{name}_table1", errors)
    scores = accuracies(study.samples, autoencoder(options.draw_with, max(options.sizes), options))
    publish(f"paper_autoencoder_{name}_accuracy", scores)
    drawn = {size: fitted[options.stages[-1], size] for size in options.sizes}
    sections = [
        Section("Table I", [errors]),
        Section(f"Accuracy (%), drawing with {options.draw_with} stages", [scores]),
        Section(f"Figures, with {options.stages[-1]} stages", figures(study, drawn)),
    ]
    lead = [f"{len(study.samples)} records of {study.samples.X.shape[1:]} points."]
    Page(f"The paper's experiments: {name}", lead, sections).write(
        RESULTS / f"paper_autoencoder_{name}.html"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, help="or prepared .nc files")
    parser.add_argument("--sizes", nargs="+", type=int, default=[8, 16, 32])
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--draw-with", choices=STAGES, default="linear", help="for the accuracies")
    parser.add_argument("--steps", type=int, help="budget of each transformer stage")
    parser.add_argument("--all-epochs", action="store_true", help="no budget and no early stop")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if options.all_epochs:
        transformer.STOPPING_EPOCHS, options.steps = transformer.EPOCHS, sys.maxsize
    studies = {path.stem: read_study(path) for path in options.folders}
    if not studies:
        studies = {"simulated": simulated_study(), **real_studies("spectra/candy", "spectra/smoke")}
    if set(options.stages) != {"linear"}:
        # PyTorch loads much on first use, which is no part of training.
        DoubleAutoencoder(1, "transformer", 1, options.device).fit(np.eye(8))
    with threadpool_limits(1):
        for name, study in studies.items():
            repeat_paper(name, study, options)


if __name__ == "__main__":
    main()
