"""The game between generator and critic, under either loss.

Every random number is drawn on the CPU, so that all devices see the same ones.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from inoculum.synthesis.tables.gan.mixtures import OFFSET, MixtureCode
from inoculum.synthesis.tables.gan.networks import NOISE, Critic, Generator

BATCH = 64
PENALTY = 10
CRITIC_STEPS = 6
LABEL_NOISE = 0.2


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
