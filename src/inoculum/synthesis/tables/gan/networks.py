"""The LSTM generator, the critic, and the game between them under either loss.

Every random number is drawn on the CPU, so that all devices see the same ones.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from inoculum.synthesis.tables.gan.mixtures import LABEL_NOISE, OFFSET, MixtureCode

NOISE = 200
HIDDEN = 100
KERNELS, KERNEL_SIZE = 10, 10
PACK = 8  # rows that a diversity vector compares; the cost grows with its square
GAIN = 3  # brings an LSTM's small outputs to the size that a dense layer expects
BATCH = 64
PENALTY = 10
CRITIC_STEPS = 6


class Generator(nn.Module):
    """One LSTM step for each block of the encoded row, whose real `means` start the choices.

    A step sees the noise, the feature before it, and the earlier outputs through attention whose
    weights belong to the step. Its output passes two dense layers. With `skip`, it also goes
    round the first, and is added again between the two.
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
        heads = [nn.Linear(HIDDEN, width) for width in widths]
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
            block, feature = self._emit(step, GAIN * output)
            blocks.append(block)
        return torch.cat(blocks, dim=1)

    def _emit(self, step: int, output: Tensor) -> tuple[Tensor, Tensor]:
        """The block, and the feature that the next step sees."""
        hidden = self.dense[step](output).tanh()
        scores = self.heads[step](hidden + output if self.skip else hidden)
        if self.widths[step] == OFFSET:
            return scores.tanh(), hidden
        shares = scores.softmax(dim=1)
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


class Game:
    """`average` follows the generator's weights, without the circling that the game causes."""

    def __init__(self, real: Tensor, code: MixtureCode, skip: bool, wasserstein: bool) -> None:
        self.real, self.wasserstein, self.steps = real, wasserstein, 0
        self.categories = code.categories
        self.choices = real.new_tensor([w > OFFSET for w in code.widths for _ in range(w)]).bool()
        self.means = self._noisy(real.clone()).mean(dim=0)
        self.generator = Generator(code.widths, self.means.cpu(), skip).to(real.device)
        self.critic = Critic(real.shape[1], layer_norm=wasserstein).to(real.device)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        rate, betas = (2e-3, (0.0, 0.9)) if wasserstein else (1e-3, (0.5, 0.999))
        self.optimisers: dict[nn.Module, torch.optim.Adam] = {
            network: torch.optim.Adam(network.parameters(), rate, betas, fused=True)
            for network in (self.generator, self.critic)
        }

    def play(self) -> None:
        """One step of the generator. Its rows serve all the critic's steps, as they cost most."""
        made = self.generator(torch.randn(BATCH, NOISE).to(self.real.device))
        for _ in range(CRITIC_STEPS if self.wasserstein else 1):
            self._descend(self.critic, self._critic_loss(self._batch(), made.detach()))
        self._descend(self.generator, self._generator_loss(made))
        self.steps += 1
        pairs = zip(self.average.parameters(), self.generator.parameters(), strict=True)
        for mean, latest in pairs:
            mean.lerp_(latest.detach(), 10 / (10 + min(self.steps, 500)))

    def _batch(self) -> Tensor:
        return self._noisy(self.real[torch.randint(len(self.real), (BATCH,)).to(self.real.device)])

    def _noisy(self, rows: Tensor) -> Tensor:
        """A softmax is never exactly one-hot, so real categories must not be either."""
        for block in self.categories:
            shares = rows[:, block] + LABEL_NOISE * torch.rand(rows[:, block].shape).to(rows.device)
            rows[:, block] = shares / shares.sum(dim=1, keepdim=True)
        return rows

    def _critic_loss(self, real: Tensor, made: Tensor) -> Tensor:
        of_real, of_made = self.critic(torch.cat([real, made])).chunk(2)
        if not self.wasserstein:
            return (softplus(-of_real) + softplus(of_made)).mean()
        return (of_made - of_real).mean() + PENALTY * gradient_penalty(self.critic, real, made)

    def _generator_loss(self, made: Tensor) -> Tensor:
        if self.wasserstein:
            return -self.critic(made).mean()
        # Batch norm must see the same mixture of rows as when the critic learned.
        of_made = self.critic(torch.cat([self._batch(), made]))[BATCH:]
        shares, wanted = (means[self.choices] + 1e-4 for means in (made.mean(dim=0), self.means))
        return softplus(-of_made).mean() + (shares * (shares / wanted).log()).sum()

    def _descend(self, network: nn.Module, loss: Tensor) -> None:
        optimiser = self.optimisers[network]
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()


def gradient_penalty(critic: nn.Module, real: Tensor, made: Tensor) -> Tensor:
    """How far the critic's slope is from 1, at random points between real and made rows."""
    between = torch.lerp(real, made, torch.rand(len(real), 1).to(real.device)).requires_grad_()
    (slopes,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slopes.norm(dim=1) - 1).square().mean()
