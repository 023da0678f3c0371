"""Each check is run on the product, and on a deliberately leaky pipeline that must fail it."""

from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from studies import cultures, study_of, table, traces

from inoculum.models import kernel_ridge, validation
from inoculum.models.ensemble import EnsembleClassifier
from inoculum.models.recipe import Recipe, fit_recipes, fit_steps, outputs, resampled
from inoculum.models.samples import Samples
from inoculum.models.unmixing import UnmixingClassifier
from inoculum.synthesis.latent_gaussian import LatentGaussian
from inoculum.training import comparison, selection
from inoculum.training.catalogue import build_recipes

QUICK = ["pls-da", "ensemble+latent-gaussian"]


def noise_study(seed=0):
    records = traces(groups=10, each=3, signal=0, seed=seed)
    noise = np.random.default_rng(seed).normal(10, 1, records.values.shape).astype(np.float32)
    return study_of(replace(records, values=noise))


def spoiled(samples, rows):
    """The same samples, with other values and labels in these rows."""
    X, y = samples.X.copy(), samples.y.copy()
    if isinstance(X, np.ndarray):
        X[rows] = 50 * X[rows][:, ::-1]
    else:
        X.loc[X.index[rows], "acid"] *= 50
    y[rows] = y.max() - y[rows]
    return replace(samples, X=X, y=y)


def leaky_fit_and_apply(recipes, samples, split):
    """Draws synthetic records from all the samples, and only then splits."""
    train, test = split
    X, y = LatentGaussian(random_state=0).fit_resample(samples.X, samples.y)
    rows = np.r_[train, len(samples) : len(y)]
    known = Samples.real(X[rows], y[rows], rows)
    models = [Recipe(recipe.name, recipe.steps[-1:]) for recipe in recipes]
    fits = validation.fit_recipes(models, known)
    return validation.HeldOut(
        {name: outputs(fit, samples.X[test], samples.task) for name, fit in fits}
    )


def fitted_states(recipes, samples, split, monkeypatch):
    states = []

    def watched(recipes, known, *more):
        for name, steps in fit_recipes(recipes, known, *more):
            states.append(joblib.hash(steps))
            yield name, steps

    monkeypatch.setattr(validation, "fit_recipes", watched)
    validation.hold_out(recipes, samples, [split], "")
    assert len(states) == len(recipes)
    return states


def is_blind_to_held_out_samples(study, monkeypatch):
    recipes, samples = build_recipes(study, [], seed=0), study.samples
    split = np.flatnonzero(samples.groups > 1), np.flatnonzero(samples.groups <= 1)
    changed = spoiled(samples, split[1])
    before, after = (
        fitted_states(recipes, data, split, monkeypatch) for data in (samples, changed)
    )
    return before == after


def scores_on_noise():
    """Outer scores, and the scores of the inner folds from which recipes are chosen."""
    study, seen = noise_study(), []
    choose = selection.choose

    def watched(outputs, y, *more):
        seen.extend(np.mean(values.argmax(axis=-1) == y) for values in outputs.values())
        return choose(outputs, y, *more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "choose", watched)
        result = comparison.compare_recipes(build_recipes(study, QUICK, 0), study.samples, 1, 0)
    return result.score.value, np.mean(seen)


@pytest.mark.parametrize(
    "data", [traces(), table(), cultures(batches=2)], ids=["records", "table", "mixtures"]
)
def test_changing_held_out_samples_and_labels_changes_nothing_fitted(data, monkeypatch):
    assert is_blind_to_held_out_samples(study_of(data), monkeypatch)


def test_a_leaky_pipeline_is_changed_by_held_out_samples(monkeypatch):
    monkeypatch.setattr(validation, "_fit_and_apply", leaky_fit_and_apply)
    assert not is_blind_to_held_out_samples(study_of(traces()), monkeypatch)


def test_meaningless_labels_score_at_chance_in_outer_and_inner_folds():
    assert scores_on_noise() == pytest.approx((0.5, 0.5), abs=0.15)


def test_a_leaky_pipeline_scores_above_chance_on_meaningless_labels(monkeypatch):
    monkeypatch.setattr(validation, "_fit_and_apply", leaky_fit_and_apply)
    assert min(scores_on_noise()) > 0.75


def test_a_fold_has_no_say_in_its_own_recipe_or_calibration(monkeypatch):
    study = study_of(traces(signal=0.1))
    recipes = build_recipes(study, QUICK, 0)
    folds = validation.make_folds(study.samples, 1, 0)
    monkeypatch.setattr(comparison, "make_folds", lambda *_: folds)
    changed = spoiled(study.samples, np.flatnonzero(folds[0] == 0))
    before, after = (
        comparison.compare_recipes(recipes, data, 1, 0).picks for data in (study.samples, changed)
    )
    assert joblib.hash(before[0]) == joblib.hash(after[0])
    assert joblib.hash(before[1]) != joblib.hash(after[1])


@pytest.mark.parametrize(("marked", "lowest", "highest"), [(True, 0.3, 0.65), (False, 0.8, 1)])
def test_the_ensemble_tunes_at_chance_on_noise_only_if_draws_are_marked(
    marked, lowest, highest, monkeypatch
):
    samples, hits = noise_study().samples, []
    held_out = kernel_ridge.held_out_outputs

    def watched(gram, targets, weights, groups):
        values = held_out(gram, targets, weights, groups)
        hits.append(np.mean(values.argmax(axis=-1) == targets.argmax(axis=-1)))
        return values

    monkeypatch.setattr(kernel_ridge, "held_out_outputs", watched)
    sampler, model = LatentGaussian(3, random_state=0), EnsembleClassifier(views=["plain"])
    if marked:
        fit_steps([model], resampled(sampler, samples))
    else:
        model.fit(*sampler.fit_resample(samples.X, samples.y))
    assert lowest < np.mean(hits) <= highest


@pytest.mark.parametrize("recipe", ["unmixing+mixing", "pls-da+mixing"])
def test_mixing_teaches_nothing_about_meaningless_labels(recipe):
    study = study_of(cultures(("A", "B", "A+B"), batches=12, signal=0))
    folds = validation.make_folds(study.samples, 1, 0)
    held = validation.cross_validate(build_recipes(study, [recipe], 0), study.samples, folds)
    assert np.mean(held[recipe].argmax(axis=-1) == study.samples.y) < 0.5


def test_unmixing_sets_its_thresholds_on_mixtures_of_held_out_samples_alone(monkeypatch):
    samples, sources = study_of(cultures()).samples, []
    X = np.eye(len(samples))  # so that a mixture spells out its parents
    model = UnmixingClassifier(samples.task, mixing=True)
    trials = model._trials

    def watched(*given):
        splits, made, labels = trials(*given)
        sources.extend((train, np.r_[X, made][asked]) for train, asked in splits[:-1])
        assert len(made)
        return splits, made, labels

    monkeypatch.setattr(model, "_trials", watched)
    model.fit(X, samples.y, samples.groups)
    for train, asked in sources:
        assert not np.isin(samples.groups[asked.any(axis=0)], samples.groups[train]).any()


def test_a_split_that_shares_a_group_is_refused():
    study = study_of(traces())
    split = np.arange(1, len(study.samples)), np.array([0])
    with pytest.raises(RuntimeError, match="both sides"):
        validation.hold_out(build_recipes(study, ["pls-da"], 0), study.samples, [split], "")


def test_replicates_of_a_batch_stay_in_its_group():
    rows = pd.concat([table(8, seed).assign(rep=seed + 1) for seed in range(3)], ignore_index=True)
    study = study_of(rows)
    assert study.group_count == 8
    assert "batch" not in study.roles.categories


def test_copies_of_a_record_join_their_groups():
    records = traces()
    records.values[-1] = records.values[0]
    groups = study_of(records).samples.groups
    assert groups[-2] == groups[0]
    assert len(set(groups)) == 7
