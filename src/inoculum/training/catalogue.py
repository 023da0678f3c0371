"""Recipes by name: MODEL, or MODEL+SYNTHESISER."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from inoculum.core.disclosure import POOL
from inoculum.core.errors import InputError
from inoculum.core.linear import APPROXIMATE_COUNT, EXACT_UP_TO
from inoculum.core.notes import Decision
from inoculum.features.autoregressive import Autoregression
from inoculum.features.band_autoregression import BandAutoregression
from inoculum.models.blending import makeable
from inoculum.models.bpnn import BPNNClassifier
from inoculum.models.ensemble import (
    MAX_CENTRES,
    MAX_FITTED,
    MAX_SPANNING,
    MAX_TUNING,
    EnsembleClassifier,
    EnsembleRegressor,
)
from inoculum.models.mixtures import Mixtures
from inoculum.models.pca_forest import PCAForestClassifier, PCAForestRegressor
from inoculum.models.pls import PLSClassifier, PLSRegressor
from inoculum.models.rbf_pca import RBFPCAClassifier
from inoculum.models.rbf_plsr import RBFPLSRClassifier
from inoculum.models.recipe import ForeignModel, Recipe, Recipes, Steps
from inoculum.models.shift_matched import ShiftMatchedClassifier
from inoculum.models.trees import ROWS_PER_TREE
from inoculum.models.unmixing import MAX_SAMPLES, UnmixingClassifier
from inoculum.models.views import TABLE_VIEWS
from inoculum.preprocessing.pooling import RowPooling
from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.synthesis.methods import DEFAULT_METHOD, METHODS, is_neural, record_sampler
from inoculum.synthesis.mixing import MIXING, Mixing, charge_of
from inoculum.synthesis.tables.trees import TreeSampler
from inoculum.training.novelty import Novelty
from inoculum.training.study import Study
from inoculum.training.table_encoder import TableEncoder

UNMIXING = "unmixing"
# Synthesis is for small studies, and beyond this size it is compared only when asked for.
SYNTHESIS_UP_TO, SYNTHESIS_COLUMNS = 1000, 200
# The chromatogram paper's three recipes, and the shift-matched one that withstands drift.
AR_RECIPES: dict[str, Callable[[int], list[Any]]] = {
    "ar-bpnn": lambda seed: [Autoregression(), BPNNClassifier(random_state=seed)],
    "ar-rbf-pca": lambda seed: [Autoregression(), RBFPCAClassifier()],
    "ar-rbf-plsr": lambda seed: [Autoregression(), RBFPLSRClassifier()],
    "ar-matched": lambda seed: [BandAutoregression(), ShiftMatchedClassifier()],
}


def preparation(study: Study) -> Steps:
    """The steps that make samples comparable point by point."""
    if study.roles:
        return [TableEncoder(study.roles)]
    return [] if study.drifts is False else [Registration()]


def novelty_step(study: Study) -> Novelty:
    return Novelty("plain" if study.roles else "relative")


def _defaults(study: Study) -> list[tuple[str, str]]:
    """Models and synthesisers. The first with one, and the first without, are to be beaten."""
    pls = "pls-da" if study.classes else "pls"
    if study.roles:
        plain, made = ["ensemble", "forest", pls], [("ensemble", "trees"), ("forest", "trees")]
    else:
        plain = ["ensemble", pls, "pca-forest"]
        made = [("ensemble", DEFAULT_METHOD), ("pca-forest", DEFAULT_METHOD)]
        made += [("pca-forest", "latent-gaussian")] * bool(study.classes)
    unaligned = [("ensemble-unaligned", "")] * (study.drifts is None)
    usual = [*((model, "") for model in plain), *made * _suits_synthesis(study), *unaligned]
    return _for_mixtures(study, study.task, usual) if isinstance(study.task, Mixtures) else usual


def _for_mixtures(
    study: Study, task: Mixtures, usual: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Made mixtures lead while some part lacks real ones in two groups, which would do better."""
    samples, make_up = study.samples, task.make_up
    if not len(makeable(make_up, samples.y)):
        return [(UNMIXING, ""), *usual * (not task.untested)]
    mixed = make_up[samples.y] & (make_up[samples.y].sum(axis=1, keepdims=True) > 1)
    if task.untested and not mixed.any():
        return [(UNMIXING, MIXING)]  # on pure samples, a recipe would win by calling no mixture
    first = [(UNMIXING, ""), (UNMIXING, MIXING)]
    if min(len(np.unique(samples.groups[rows])) for rows in mixed.T) < 2:
        first.reverse()
    first += [("ensemble", MIXING)] * (study.records is not None and _suits_synthesis(study))
    others = [pair for pair in usual if pair[1] != DEFAULT_METHOD]
    return [*first, *others * (not task.untested)]


def _suits_synthesis(study: Study) -> bool:
    wide = study.roles is not None and len(study.roles.numbers) > SYNTHESIS_COLUMNS
    return len(study.samples) <= SYNTHESIS_UP_TO and not wide


def adaptations(study: Study) -> list[Decision]:
    """What the methods do differently because the study is large."""
    changes = {
        MAX_TUNING: f"the ensemble is tuned on a random {MAX_TUNING} {study.noun}",
        MAX_SPANNING: f"its slopes are mixed from a random {MAX_SPANNING}",
        POOL * MAX_CENTRES: f"its centres come from a random {POOL * MAX_CENTRES:,}",
        MAX_FITTED: f"it is fitted to a random {MAX_FITTED:,}",
        ROWS_PER_TREE: f"each tree of a forest sees a random {ROWS_PER_TREE:,}",
    }
    made = [change for size, change in changes.items() if len(study.samples) > size]
    if isinstance(study.task, Mixtures) and len(study.samples) > MAX_SAMPLES:
        made.append(f"unmixing learns from {MAX_SAMPLES}, taken from the classes in turn")
    if min(len(study.samples), study.samples.X[:1].size) > EXACT_UP_TO:
        made.append(f"PCA keeps at most {APPROXIMATE_COUNT} components, as may PLS")
    if not _suits_synthesis(study):
        made.append("synthesis is compared only when a `--recipe` asks for it")
    return [Decision(f"In a study of this size, {'; '.join(made)}.")] if made else []


def build_recipes(
    study: Study, asked: Any, seed: int, neural: Mapping[str, Any] | None = None
) -> Recipes:
    """`asked` lists names, estimators or recipes.

    `neural` sets the autoencoder of `latent-gaussian`.
    """
    models, samplers = _models(study, seed), _samplers(study, seed, neural or {})

    def named(model: str, synthesiser: str) -> Recipe:
        (*steps, last), sampler = models[model], samplers.get(synthesiser)
        if (model, synthesiser) == (UNMIXING, MIXING):  # it mixes inside its own folds
            last, sampler = clone(last).set_params(mixing=True), None
        suits_threads = model not in AR_RECIPES and not is_neural(sampler)
        return Recipe(model, [*steps, last], sampler, synthesiser, suits_threads)

    recipes: dict[str, Recipe] = {}
    for wish in asked:
        if isinstance(wish, str):
            model, joined, synthesiser = wish.partition("+")
            is_known = not joined or synthesiser in samplers or wish == f"{UNMIXING}+{MIXING}"
            if model not in models or not is_known:
                raise InputError(
                    f"There is no recipe '{wish}' for these {study.noun}.\nChoose from "
                    f"{', '.join(models)}; for synthesis add +{' or +'.join(samplers)}.",
                    "recipe",
                )
            recipes[wish] = named(model, synthesiser)
            continue
        recipe = own = _own_recipe(wish, study)
        if own.name in recipes:
            recipe = replace(own, model=f"{own.model} ({len(recipes) + 1})")
        recipes[recipe.name] = recipe
    chosen = list(recipes.values()) or [named(*pair) for pair in _defaults(study)]
    if study.classes == study.task.classes:
        return chosen
    able = (_calling_unseen(recipe, samplers) for recipe in chosen)
    return list({recipe.name: recipe for recipe in able}.values())


def _calling_unseen(recipe: Recipe, samplers: Mapping[str, Any]) -> Recipe:
    """A model of whole classes can call only the mixtures that it is shown."""
    if isinstance(recipe.steps[-1], UnmixingClassifier) or isinstance(recipe.sampler, Mixing):
        return recipe
    if recipe.sampler is not None or MIXING not in samplers:
        raise InputError(
            f"The recipe {recipe.name} cannot call mixtures that were never measured.\n"
            f"Use `--recipe {UNMIXING}+{MIXING}`, or leave out `--mixtures`."
        )
    return replace(recipe, sampler=samplers[MIXING], synthesiser=MIXING)


def _own_recipe(wish: Any, study: Study) -> Recipe:
    """A bare estimator gets the samples as the built-in models do: aligned, or encoded."""
    recipe = wish
    if not isinstance(wish, Recipe):
        last = wish.steps[-1][1] if hasattr(wish, "steps") else wish
        recipe = Recipe(type(last).__name__, [*preparation(study), wish])
    *steps, model = recipe.steps
    if not (is_classifier if study.classes else is_regressor)(model):
        kind = "classifier" if study.classes else "regressor"
        raise InputError(
            f"{recipe.name} is no {kind}, and the {study.target} is taken as {study.task.name}.\n"
            f"Give `--recipe` a {kind}, or set `--task`."
        )
    return replace(
        recipe, steps=[*steps, model if hasattr(model, "outputs") else ForeignModel(model)]
    )


def _models(study: Study, seed: int) -> dict[str, Steps]:
    prepared = preparation(study)
    ensemble, forest, pls, pls_name = (
        (EnsembleClassifier, PCAForestClassifier, PLSClassifier, "pls-da")
        if study.classes
        else (EnsembleRegressor, PCAForestRegressor, PLSRegressor, "pls")
    )
    is_by_mass = study.records is not None and study.records.kind == "mass-spectra"

    def ions_apart(model: Any) -> Steps:
        """Left to itself, the model would pool a small ion with a large one beside it."""
        return [RowPooling(model.MAX_POINTS), model] if is_by_mass else [model]

    unmixing = {}
    if isinstance(study.task, Mixtures):
        model = UnmixingClassifier(study.task, False, _charge(study), study.records is None, seed)
        unmixing[UNMIXING] = [*prepared, *ions_apart(model)]
    if study.roles:
        return {
            **unmixing,
            "ensemble": [*prepared, ensemble(views=TABLE_VIEWS)],
            "forest": [*prepared, forest(variance=None, random_state=seed, shareable=True)],
            "pca-forest": [*prepared, forest(random_state=seed, shareable=True)],
            pls_name: [*prepared, pls()],
        }
    # Amounts add up on the linear scale; classes often differ in their small peaks.
    scaled = [LogMinMax()] if study.classes else []
    models: dict[str, Steps] = {
        **unmixing,
        "ensemble": [*prepared, *ions_apart(ensemble())],
        "ensemble-unaligned": ions_apart(ensemble()),
        "pca-forest": [LogMinMax(), forest(random_state=seed, shareable=True)],
        pls_name: [*prepared, *scaled, pls()],
    }
    if study.has_traces and study.classes:
        models |= {name: steps(seed) for name, steps in AR_RECIPES.items()}
    return models


def _samplers(study: Study, seed: int, neural: Mapping[str, Any]) -> dict[str, Any]:
    task = study.samples.task.name
    if study.roles:
        return {"trees": TreeSampler(study.roles, random_state=seed, task=task, relations=False)}
    drifts = study.drifts is not False
    build = partial(record_sampler, seed=seed, drifts=drifts, task=task)
    made = {name: build(name, **(neural if name == "latent-gaussian" else {})) for name in METHODS}
    if isinstance(study.task, Mixtures):
        made[MIXING] = Mixing(study.task, drifts=drifts, charge=_charge(study), random_state=seed)
    return made


def _charge(study: Study) -> float | None:
    return None if study.records is None else charge_of(study.records)
