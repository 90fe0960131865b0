"""Fit the handwriting recipe's context network, so that the EMD ranks a glyph's own class first.

Run: python benchmarks/fit_context.py DATA   (needs PyTorch, which nothing else does)

Each step draws a few similar classes, solves the EMD from every glyph to the nearest of its own
class and of the others, and holds those matchings fixed while it differentiates. New weights give
new Shapes: raise the recipe's version in `indexer/shapes/settings.py` with them.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from invented_glyphs import invent
from writing_sets import files_of, read

from indexer.shapes import context, strokes
from indexer.shapes.context import COMPASS, GRID, OUTPUTS, WIDE, WINDOWS
from indexer.shapes.handwriting import TANGENT
from indexer.transport.distance import match

# Each source's share of the steps, and its number of points.
SOURCES = {
    "persian-letters": (0.4, 64),
    "persian-digits": (0.15, 64),
    "chinese": (0.2, 128),
    "invented": (0.25, 64),
}
FAMILIES, HANDS, STROKES = 900, 5, (1, 4)
CLOSE_UNITS, MESSAGES, WIDE_UNITS = 48, 16, 96
CLASSES, EXAMPLES, SIMILAR = 12, 4, 5  # in a batch; of each; how many classes count as similar
FRIENDS, RIVALS = 2, 3
SHARPNESS = 16  # the loss compares distances raised to this power
LARGEST_CONTEXT = 2.0  # a longer context, as a root mean square, is penalised
JITTER, TURNED = 0.05, 0.4  # the spread of random affine maps; the share of batches turned over
WAVES, WAVE_NUMBER, WAVE_HEIGHT = 3, 1.5, 0.035
RATE, MOMENTUM, DECAY, WARM_UP = 8e-3, 0.9, 0.05, 20
PROJECTIONS = np.random.default_rng(0).normal(size=(32, 4 + OUTPUTS)).astype(np.float32)


class Source:
    """The measured glyphs of one script, by class."""

    def __init__(self, inks, labels, points):
        glyphs = np.array([strokes.measure(ink, points) for ink in inks], np.float32)
        self.classes = [glyphs[labels == label] for label in np.unique(labels)]
        centres = np.array([sketch(members).mean(0) for members in self.classes])
        self.similar = squared_distances(centres).argsort(1)[:, 1 : 1 + SIMILAR]

    def batch(self, rng):
        """(classes * EXAMPLES, n, 4) jittered glyphs. A turned script is as good as a new one."""
        chosen = {}
        while len(chosen) < min(CLASSES, len(self.classes)):
            first = rng.integers(len(self.classes))
            chosen |= dict.fromkeys([first, *rng.choice(self.similar[first], 3, replace=False)])
        glyphs = np.concatenate(
            [rng.choice(self.classes[c], EXAMPLES, replace=False) for c in list(chosen)[:CLASSES]]
        )
        turn = np.linalg.matrix_power(
            [[0, 1], [-1, 0]], rng.integers(1, 4) * (rng.random() < TURNED)
        )
        maps = (np.eye(2) + rng.normal(0, JITTER, (len(glyphs), 2, 2))) @ turn
        moved = (bent(glyphs, rng).reshape(len(glyphs), -1, 2) @ maps).reshape(glyphs.shape)
        return np.array([strokes.standardised(glyph) for glyph in moved], np.float32)


def bent(glyphs, rng):
    """Each glyph under its own sum of plane waves; tangents follow by the chain rule."""
    numbers = rng.normal(0, WAVE_NUMBER, (len(glyphs), 2, WAVES))
    heights = rng.normal(0, WAVE_HEIGHT, (len(glyphs), WAVES, 2))
    phases = glyphs[..., :2] @ numbers + rng.uniform(0, 2 * np.pi, (len(glyphs), 1, WAVES))
    slopes = np.cos(phases) * (glyphs[..., 2:] @ numbers)
    return glyphs + np.concatenate([np.sin(phases) @ heights, slopes @ heights], axis=2)


def sketch(glyphs):
    """Octiles of projections: enough to tell which pairs are worth solving."""
    _, n, dimensions = glyphs.shape
    along = np.sort(PROJECTIONS[:, :dimensions] @ glyphs.transpose(0, 2, 1))
    return along[..., n // 16 :: n // 8].reshape(len(glyphs), -1)


def squared_distances(vectors):
    squares = (vectors * vectors).sum(1)
    return squares[:, None] + squares - 2 * vectors @ vectors.T


class Network(torch.nn.Module):
    """`context.context` for a batch, with gradients.

    A mirror acts on each layer's values by a signed permutation matrix. Hidden units swap in
    pairs, and a weight matrix plus its own mirror image commutes with that.
    """

    def __init__(self):
        super().__init__()
        eye, join = torch.eye, torch.block_diag
        close, messages, wide = (
            eye(k)[torch.arange(k) ^ 1] for k in (CLOSE_UNITS, MESSAGES, WIDE_UNITS)
        )
        grid = torch.kron(eye(GRID), eye(GRID).flip(0))
        compass = eye(COMPASS)[-torch.arange(COMPASS)]
        point, bias = torch.tensor([-1.0, 1, 1, -1]).diag(), eye(1)
        self.mirrors = [
            (join(torch.kron(grid, compass), point, bias), close),
            (close, messages),
            (join(torch.kron(grid, messages), close, bias), wide),
            (wide, torch.tensor([1.0, -1] * (OUTPUTS // 2)).diag()),
        ]
        self.free = torch.nn.ParameterList(
            torch.randn(len(before), len(after)) * gain / len(before) ** 0.5
            for (before, after), gain in zip(self.mirrors, (1, 0.7, 0.7, 0.2), strict=True)
        )

    def weights(self):
        tied = (w + a @ w @ b for w, (a, b) in zip(self.free, self.mirrors, strict=True))
        return context.Weights(*tied)

    def forward(self, glyphs):
        count, n, _ = glyphs.shape
        weights = self.weights()
        seen = torch.from_numpy(np.array([context.close_look(glyph) for glyph in glyphs]))
        windows = torch.from_numpy(np.array([context.windows(glyph, WIDE) for glyph in glyphs]))
        close = (seen @ weights.close).relu_()
        heard = (windows @ (close @ weights.message)).view(count, n, WINDOWS * MESSAGES)
        wide = (torch.cat([heard, close, torch.ones(count, n, 1)], 2) @ weights.wide).relu_()
        plain = torch.from_numpy(glyphs * np.float32([1, 1, TANGENT, TANGENT]))
        return torch.cat([plain, wide @ weights.output], 2)


def ranking_loss(shapes):
    """How far each Shape is from having its FRIENDS nearer than its RIVALS."""
    count, n, dimensions = shapes.shape
    values, own = shapes.detach().numpy(), np.arange(count)[:, None]
    rough = squared_distances(sketch(values)) + np.diag(np.full(count, np.inf))
    same = own // EXAMPLES == own.T // EXAMPLES
    others = np.c_[
        np.where(same, rough, np.inf).argsort(1)[:, :FRIENDS],
        np.where(same, np.inf, rough).argsort(1)[:, :RIVALS],
    ]
    keys = np.minimum(own, others) * count + np.maximum(own, others)
    pairs, which = np.unique(keys, return_inverse=True)
    values = values.astype(np.float64)
    partners = np.concatenate(
        [
            match(values[a], values[b], np.inf)[1] + b * n
            for a, b in zip(*divmod(pairs, count), strict=True)
        ]
    )
    first = shapes.index_select(0, torch.from_numpy(pairs // count))
    second = shapes.view(-1, dimensions).index_select(0, torch.from_numpy(partners))
    distances = (first - second.view_as(first)).norm(dim=2).mean(1)
    nearness = -SHARPNESS * distances.log()[torch.from_numpy(which)]
    rivalry = nearness[:, FRIENDS:].logsumexp(1, keepdim=True) - nearness[:, :FRIENDS]
    size = shapes[..., 4:].square().sum(2).mean().sqrt()
    return torch.nn.functional.softplus(rivalry).mean() + (size - LARGEST_CONTEXT).relu() ** 2


@torch.no_grad()
def muon_step(weight, momentum, rate):
    """Descend along the orthogonalised momentum.

    This is `torch.optim.Muon` without its bfloat16, which many processors only emulate.
    """
    momentum.lerp_(weight.grad, 1 - MOMENTUM)
    way = weight.grad.lerp(momentum, MOMENTUM)
    way /= way.norm() + 1e-9
    for _ in range(5):  # Newton-Schulz steps take every singular value near 1
        gram = way.T @ way
        way = 3.4445 * way + way @ (2.0315 * gram @ gram - 4.775 * gram)
    weight.mul_(1 - rate * DECAY).sub_(way, alpha=0.2 * rate * max(weight.shape) ** 0.5)


def fit(sources, shares, steps, rng):
    """The fitted weights, as float16 arrays by name."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(int(rng.integers(2**31)))
    network = Network()
    momenta, losses = [torch.zeros_like(weight) for weight in network.free], []
    for step, source in enumerate(
        rng.choice(len(sources), steps, p=np.divide(shares, sum(shares)))
    ):
        loss = ranking_loss(network(sources[source].batch(rng)))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = RATE * min((step + 1) / WARM_UP, 1, 1.5 * (1 - step / steps))
        for weight, momentum in zip(network.free, momenta, strict=True):
            muon_step(weight, momentum, rate)
        losses.append(loss.item())
        if len(losses) % 500 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-500:]):.3f}", flush=True)
    return {k: w.detach().half().numpy() for k, w in network.weights()._asdict().items()}


def source(data, name):
    if name != "invented":
        return Source(*read(files_of(data, name, fitted=True)), SOURCES[name][1])
    rng = np.random.default_rng(0)
    inks = [ink for glyph in invent(FAMILIES, HANDS, STROKES, rng) for ink in glyph]
    return Source(inks, np.arange(len(inks)) // HANDS, SOURCES[name][1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds SET/CLASS/IMAGE")
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--output", type=Path, default=Path(context.__file__).with_suffix(".npz"))
    given = parser.parse_args()
    sources = [source(given.data, name) for name in given.sources]
    shares = [SOURCES[name][0] for name in given.sources]
    np.savez(given.output, **fit(sources, shares, given.steps, np.random.default_rng(0)))
