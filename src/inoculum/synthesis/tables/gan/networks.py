"""The LSTM generator and the critic."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from inoculum.synthesis.tables.gan.mixtures import OFFSET

NOISE = 200
HIDDEN = 100
KERNELS, KERNEL_SIZE = 10, 10
PACK = 8  # rows that a diversity vector compares; the cost grows with its square
GAIN = 3  # brings an LSTM's small outputs to the size that a dense layer expects


class Generator(nn.Module):
    """One LSTM step for each block of the encoded row, whose real `means` start the choices.

    A step sees the noise, the feature before it, and the earlier outputs through attention whose
    weights belong to the step. With `skip`, the noise also goes straight to each choice.
    """

    def __init__(self, widths: Sequence[int], means: Tensor, skip: bool) -> None:
        super().__init__()
        self.widths, self.skip = list(widths), skip
        # The cell is written out so that the noise, the same at every step, is multiplied once.
        self.from_noise = nn.Linear(NOISE, 4 * HIDDEN)
        self.gates = nn.Parameter(torch.randn(3 * HIDDEN, 4 * HIDDEN) / (3 * HIDDEN) ** 0.5)
        self.attention = nn.Parameter(torch.zeros(len(widths), len(widths)))
        self.start = nn.Parameter(torch.zeros(1, HIDDEN))
        self.dense = nn.ModuleList(nn.Linear(HIDDEN, HIDDEN) for _ in widths)
        heads = [nn.Linear(HIDDEN + NOISE * (skip and width > OFFSET), width) for width in widths]
        for head, mean in zip(heads, means.split(self.widths), strict=True):
            if len(mean) > OFFSET:
                head.bias = nn.Parameter(mean.clamp(min=1e-4).log())
        self.heads = nn.ModuleList(heads)
        self.embeddings = nn.ParameterList(torch.randn(width, HIDDEN) for width in widths)

    def forward(self, noise: Tensor) -> Tensor:
        rows, drive = len(noise), self.from_noise(noise)
        future = torch.full_like(self.attention, -torch.inf).triu(1)
        feature = self.start.expand(rows, -1)
        output = cell = context = noise.new_zeros(rows, HIDDEN)
        history, blocks = noise.new_zeros(0, rows * HIDDEN), []
        for step, attention in enumerate((self.attention + future).softmax(dim=1)):
            gates = torch.addmm(drive, torch.cat([feature, context, output], dim=1), self.gates)
            keep, admit, emit, news = gates.sigmoid().chunk(4, dim=1)
            cell = torch.addcmul(keep * cell, admit, 2 * news - 1)  # the last factor is a tanh
            output = emit * cell.tanh()
            history = torch.cat([history, output.view(1, -1)])
            context = (attention[None, : step + 1] @ history).view(rows, HIDDEN)
            block, feature = self._emit(step, self.dense[step](GAIN * output).tanh(), noise)
            blocks.append(block)
        return torch.cat(blocks, dim=1)

    def _emit(self, step: int, hidden: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The block, and the feature that the next step sees."""
        if self.widths[step] == OFFSET:
            return self.heads[step](hidden).tanh(), hidden
        seen = torch.cat([hidden, noise], dim=1) if self.skip else hidden
        shares = self.heads[step](seen).softmax(dim=1)
        return shares, shares @ self.embeddings[step]


class Critic(nn.Module):
    """Scores rows, which come in whole packs."""

    def __init__(self, width: int, layer_norm: bool) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(width, HIDDEN), nn.LeakyReLU(0.2))
        self.kernels = nn.Linear(HIDDEN, KERNELS * KERNEL_SIZE, bias=False)
        self.rest = nn.Sequential(
            nn.Linear(HIDDEN + KERNELS, HIDDEN),
            nn.LayerNorm(HIDDEN) if layer_norm else nn.BatchNorm1d(HIDDEN),
            nn.LeakyReLU(0.2),
            nn.Linear(HIDDEN, 1),
        )

    def forward(self, rows: Tensor) -> Tensor:
        hidden = self.first(rows)
        return self.rest(torch.cat([hidden, self.diversity(hidden)], dim=1)).squeeze(1)

    def diversity(self, hidden: Tensor) -> Tensor:
        """How closely the rest of its pack crowds each row, which gives a collapse away."""
        points = self.kernels(hidden).view(-1, PACK, 1, KERNEL_SIZE, KERNELS)
        distances = (points - points.transpose(1, 2)).abs().sum(dim=3)
        return (-distances).exp().mean(dim=2).view(-1, KERNELS)
