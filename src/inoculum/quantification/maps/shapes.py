"""The shapes of a study's peaks, and their volumes in one run. Places are in rows and columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from inoculum.core.arrays import Matrix, Stack, Vector

EDGE = 1e-3  # of a peak's height, where its shape ends
RIDGE = 1e-4  # keeps peaks that lie on one another solvable
POOR_FIT = 0.5  # misfit, as a share of the fitted height
# Along each axis a peak has a top, and the logarithms of its deviation and of its two tails.
TOP, SPREAD, FRONT, TAIL = range(4)


def profile(places: Matrix, parameters: Stack) -> Matrix:
    """A Gaussian of unit height that goes on as an exponential, the sooner the larger its tail."""
    top, spread, front, tail = np.moveaxis(parameters, -1, 0)
    offsets = (places - top) * np.exp(-spread)
    sizes, joint = np.abs(offsets), np.exp(-np.where(offsets < 0, front, tail))
    exponents = np.where(sizes < joint, sizes**2 / 2, joint * (sizes - joint / 2))
    return np.exp(-np.minimum(exponents, 30))


def span(parameters: Stack, share: float) -> Stack:
    """Where each profile falls to this share of its height, before and after its top."""
    depth, joint = -np.log(share), np.exp(-parameters[..., FRONT:])
    sizes = np.where(joint**2 > 2 * depth, np.sqrt(2 * depth), depth / joint + joint / 2)
    return parameters[..., [TOP]] + sizes * np.exp(parameters[..., [SPREAD]]) * [-1, 1]


class Volumes(NamedTuple):
    """In intensity times points."""

    values: Vector
    errors: Vector
    poorly_fitted: Vector


@dataclass(frozen=True)
class Shapes:
    """Each peak is the product of a profile along each axis. `parameters` is (peaks, 2, 4)."""

    parameters: Stack
    size: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def tops(self) -> Matrix:
        return self.parameters[..., TOP]

    @property
    def widths(self) -> Matrix:
        return np.ptp(span(self.parameters, 0.5), axis=-1)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """(peaks, points of the map), of unit height."""
        return self.matrix_of(self.parameters)

    def matrix_of(self, parameters: Stack) -> sparse.csr_array:
        """The same for slightly other shapes, on the points that these cover."""
        lines, points, starts = self._boxes
        rows, columns = (
            profile(places, parameters[owners, axis]).astype(np.float32)[each]
            for axis, (owners, places, each) in enumerate(lines)
        )
        shape = len(self), self.size[0] * self.size[1]
        return sparse.csr_array((rows * columns, points, starts), shape=shape)

    @cached_property
    def _boxes(self) -> tuple[list[tuple[Vector, Vector, Vector]], Vector, Vector]:
        """The box around each peak, laid end to end.

        For each axis: whose each place along the boxes' sides is, that place, and which of those
        each point takes. Then the points' numbers in the map, and where each box starts.
        """
        ends = span(self.parameters, EDGE).round().astype(int)
        ends = ends.clip(0, np.array(self.size)[:, None] - 1)
        counts = ends[..., 1] - ends[..., 0] + 1
        peak, within = _ragged(counts.prod(axis=1))
        lines, points = [], 0
        for axis, offsets in enumerate(np.divmod(within, counts[peak, 1])):
            owners, along = _ragged(counts[:, axis])
            each = (counts[:, axis].cumsum() - counts[:, axis])[peak] + offsets
            lines.append((owners, ends[owners, axis, 0] + along, each))
            points = points * self.size[axis] + ends[peak, axis, 0] + offsets
        return lines, np.asarray(points), np.r_[0, counts.prod(axis=1).cumsum()]

    @cached_property
    def _products(self) -> sparse.csc_array:
        products = (self.matrix @ self.matrix.T).astype(float)
        return (products + sparse.diags_array(RIDGE * products.diagonal() + 1e-12)).tocsc()

    @cached_property
    def _cores(self) -> sparse.csr_array:
        return (self.matrix > 0.5).astype(np.float32)

    @cached_property
    def _errors(self) -> Vector:
        """Of each volume under noise of 1; larger as another peak is harder to tell from it."""
        squares = self._products.diagonal()
        scales = sparse.diags_array(squares**-0.5)
        likeness = (scales @ self._products @ scales - sparse.eye_array(len(self))).max(axis=1)
        return self.matrix.sum(axis=1) / np.sqrt(squares * (1 - likeness.toarray().ravel() ** 2))

    def heights(self, values: Matrix) -> Vector:
        """By least squares. Peaks under zero are dropped, and the rest fitted again."""
        sums, heights = (self.matrix @ values.ravel()).astype(float), np.zeros(len(self))
        present = np.flatnonzero(sums > 0)
        while present.size:
            solved = splu(self._products[present][:, present]).solve(sums[present])
            if (solved >= 0).all():
                heights[present] = solved
                break
            present = present[solved > 0]
        return heights.astype(np.float32)

    def drawn(self, heights: Vector) -> Matrix:
        return (heights @ self.matrix).reshape(self.size)

    def touch(self, marked: Matrix) -> Vector:
        """Whether each peak has a marked point above half its height."""
        return self._cores @ marked.ravel().astype(np.float32) > 0

    def volumes(self, values: Matrix, noise: Vector) -> Volumes:
        """`noise` is the deviation in each column.

        A run's peak is never quite the study's shape, so what the fit leaves over is shared among
        the peaks by their heights there. A lone large peak thus gets its plain sum, and one near
        the noise its fitted volume, which is the more precise.
        """
        heights = self.heights(values)
        fitted = self.drawn(heights)
        left = values - fitted
        shares = self.matrix @ (left / (fitted + noise.astype(np.float32))).ravel()
        noises = noise[self.tops[:, 1].round().astype(int).clip(0, len(noise) - 1)]
        misfit = np.sqrt(self._cores @ (left**2).ravel() / self._cores.sum(axis=1).clip(1))
        is_poor = (misfit > np.hypot(POOR_FIT * heights, 3 * noises)) & (heights > 3 * noises)
        volumes = (heights * (self.matrix.sum(axis=1) + shares)).clip(0)
        return Volumes(volumes, noises * self._errors, is_poor)


def _ragged(counts: Vector) -> tuple[Vector, Vector]:
    """For runs of these lengths laid end to end: each point's run, and its place within that."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
