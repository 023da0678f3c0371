"""Labels dealt out by chance, which show what chance alone finds."""

from collections.abc import Iterator

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.scoring import is_numeric


def permuted_targets(y: Vector, groups: Vector, count: int, seed: int) -> Iterator[Vector]:
    """Targets that mean nothing, and are tied to the groups as the true ones are."""
    rng = np.random.default_rng(seed)
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    places = np.lexsort((group_of, sizes[group_of]))
    means = np.bincount(group_of, y) / sizes
    for _ in range(count):
        if not is_numeric(y):
            # Groups of one size swap their labels, which are shuffled within each.
            turn = rng.permutation(len(sizes))[group_of]
            permuted = np.empty_like(y)
            permuted[places] = y[np.lexsort((rng.random(len(y)), turn, sizes[group_of]))]
            yield permuted
            continue
        # Groups swap their means. A course is turned upside down or left, which keeps its
        # smoothness; only when courses are too few for that are their values shuffled.
        within = y - means[group_of]
        if 0 < np.sum(sizes > 1) < 7:
            within[np.argsort(group_of)] = within[np.lexsort((rng.random(len(y)), group_of))]
        signs = rng.choice([-1, 1], len(sizes))
        yield rng.permutation(means)[group_of] + signs[group_of] * within
