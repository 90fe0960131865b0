"""Fit the artwork network, so that the EMD finds one name as another family draws it.

npm install @iconify-json/FAMILY ...  (each family in artwork_sets.py)
python benchmarks/fit_artwork.py node_modules/@iconify-json --out indexer/shapes/artwork.npz
"""

import pickle
import time
from pathlib import Path

import numpy as np
import torch
from artwork_sets import fitting_sets
from harness import arguments
from scipy.optimize import linear_sum_assignment
from torch import nn
from torch.nn import functional

from indexer.shapes.artwork import PLACE_AND_PAINTS, POINTS
from indexer.shapes.artwork_edges import canvas_of, cells_of, paints_of, placing
from indexer.shapes.artwork_network import CONVOLUTIONS, TAPPED, interpolation, layer_sizes

ICON_NAMES, EMOJI_NAMES = 80, 48  # in a batch, each drawn twice
RUN = 4  # names come in alphabetical runs, such as arrow-*, which are hard to tell apart
RIVALS = 3  # the wrong drawings whose exact EMD is solved, for each name
SHARPNESS = 9.0  # from a squared distance to a logit
RATE, DECAY = 0.004, 0.05
JITTER, SHIFT = 0.045, 0.012  # of the canvas's axes, and of the ink's length
RECOLOURED = 0.15


class Network(nn.Module):
    """`artwork_network.describe_places`, with batch normalisation that `arrays` folds away."""

    def __init__(self):
        super().__init__()
        sizes = layer_sizes()
        self.matrices = nn.ParameterDict(
            {name: torch.randn(b, a) / a**0.5 for name, (a, b) in sizes.items()}
        )
        self.norms = nn.ModuleDict(
            {
                name: (nn.BatchNorm2d if "convolution" in name else nn.BatchNorm1d)(outputs)
                for name, (_, outputs) in sizes.items()
            }
        )

    def dense(self, name, inputs):
        outputs = functional.linear(inputs.flatten(0, -2), self.matrices[name])
        return self.norms[name](outputs).unflatten(0, inputs.shape[:-1])

    def forward(self, canvases, places):
        maps, description = canvases.permute(0, 3, 1, 2), 0
        for number, (size, stride, outputs) in enumerate(CONVOLUTIONS):
            name = f"convolution{number}"
            filters = self.matrices[name].view(outputs, size, size, -1).permute(0, 3, 1, 2)
            made = self.norms[name](functional.conv2d(maps, filters, None, stride, 1))
            maps = (made + maps if stride == 1 else made).relu_()
            flat = maps.permute(0, 2, 3, 1).flatten(1, 2)
            if number in TAPPED:
                around = torch.from_numpy(interpolation(places, maps.shape[2])) @ flat
                description = description + self.dense(f"tap{number}", around)
        whole = self.dense("whole", self.dense("summary", flat.flatten(1)).relu())
        return functional.normalize((description + whole[:, None]).float(), dim=2)

    @torch.no_grad()
    def arrays(self):
        arrays = {}
        for name, norm in self.norms.items():
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            matrix = self.matrices[name].T
            step = matrix.abs().amax(0) / 127
            arrays[name] = (matrix / step).round().numpy().astype(np.int8)
            bias = norm.bias - gain * norm.running_mean
            arrays[f"{name} scale and bias"] = torch.stack([step * gain, bias]).numpy()
        return arrays


def varied(ink, mirrored, rng):
    """The canvas of ink that is a little distorted, and sometimes in other colours."""
    paints = paints_of(ink)
    if rng.random() < RECOLOURED:
        mixing, turn = np.eye(4, dtype=np.float32), rng.uniform(0, 2 * np.pi)
        if ink[..., 1:].any():
            cos, sin = np.array([np.cos(turn), np.sin(turn)]) * min(rng.uniform(-0.3, 2), 1)
            mixing[2:, 2:] = [[cos, sin], [-sin, cos]]
        else:
            colour = rng.integers(0, 256, 3) if rng.random() < 0.6 else (255, 255, 255)
            mixing = np.zeros_like(mixing)
            mixing[0] = paints_of(np.array([[[255, *colour]]], np.uint8))
        paints = paints @ mixing
    to_ink = placing(*ink.shape[:2])
    to_ink[:, :2] = to_ink[:, :2] @ (np.diag([1 - 2 * mirrored, 1]) + rng.normal(0, JITTER, (2, 2)))
    to_ink[:, 2] += rng.normal(0, SHIFT, 2) * ink.shape[1::-1]
    return canvas_of(paints, to_ink)


def pairs(groups, count, rng):
    """Yield, for ever, the canvases of `count` names, each drawn twice."""
    odds = np.sqrt([len({family for family, _ in inks}) - 0.9 for _, inks in groups])
    cumulative = np.cumsum(odds) / odds.sum()
    while True:
        chosen = {}
        while len(chosen) < count:
            start = rng.random() + rng.uniform(0, 3 * RUN / len(groups), RUN)
            chosen |= dict.fromkeys(np.searchsorted(cumulative, start % 1), rng.random() < 0.3)
        canvases = []
        for name, mirrored in list(chosen.items())[:count]:
            inks = groups[name][1]
            first, *others = (inks[at] for at in rng.permutation(len(inks)))
            second = next((one for one in others[:2] if one[0] != first[0]), others[0])
            canvases += [varied(ink, mirrored, rng) for _, ink in (first, second)]
        yield canvases


def loss_of(points):
    """Rows 2i and 2i + 1 of `points` (2m, n, d) should be nearer each other than any other.

    Matching points in their order bounds the EMD from above, and is cheap for all pairs. It also
    picks the rivals for which the EMD is solved.
    """
    count, n, _ = points.shape
    flat = points.flatten(1)
    lengths = flat.square().sum(1)
    ordered = (lengths[:, None] + lengths - 2 * flat @ flat.T) / n + 1e4 * torch.eye(count)
    partners = torch.arange(count) ^ 1
    coarse = functional.cross_entropy(-SHARPNESS * ordered, partners)

    wrong = ordered.detach().scatter(1, partners[:, None], 1e4)
    rivals = torch.cat([partners[:, None], wrong.topk(RIVALS, largest=False).indices], 1)[::2]
    others = points.index_select(0, rivals.flatten()).view(count // 2, -1, points.shape[2])
    with torch.no_grad():
        costs = torch.cdist(points[::2], others).view(-1, n, RIVALS + 1, n).transpose(1, 2)
        matches = np.array([linear_sum_assignment(c)[1] for c in costs.flatten(0, 1).numpy()])
        rows = torch.from_numpy(matches) + n * rivals.reshape(-1, 1)
    matched = points.flatten(0, 1).index_select(0, rows.flatten()).view(*rivals.shape, n, -1)
    emd = (points[::2, None] - matched).norm(dim=3).mean(2)
    return coarse, -(-SHARPNESS * emd.square()).log_softmax(1)[:, 0].mean()


def fit(sets, steps, checkpoint):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    network = Network()
    optimisers = (
        torch.optim.Muon(
            network.matrices.values(), RATE, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam(network.norms.parameters(), RATE),
    )
    batches = zip(pairs(sets[0], ICON_NAMES, rng), pairs(sets[1], EMOJI_NAMES, rng), strict=True)
    losses = []
    for step, (icons, emoji) in zip(range(1, steps + 1), batches, strict=False):
        cells = np.array([cells_of(canvas, POINTS) for canvas in icons + emoji], np.float32)
        with torch.autocast("cpu", torch.bfloat16):
            descriptions = network(torch.from_numpy(np.array(icons + emoji)), cells[..., :2])
        plain = torch.from_numpy(cells @ PLACE_AND_PAINTS).float()
        coarse, exact = loss_of(torch.cat([plain, descriptions], 2))
        (coarse + exact).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min(step / 20, 1, 1.4 * (1 - step / steps))
            optimiser.step()
            optimiser.zero_grad()
        losses.append((coarse.item(), exact.item()))
        if step % 50 == 0 or step == steps:
            print(step, np.mean(losses[-50:], 0).round(3), f"{time.process_time():.0f} s")
            checkpoint(network)


def main():
    options = arguments(__doc__, steps=1600, out=Path("artwork.npz"))
    kept = options.work / "artwork-sets.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(fitting_sets(options.data)))
    sets = pickle.loads(kept.read_bytes())
    fit(sets, options.steps, lambda network: np.savez_compressed(options.out, **network.arrays()))


if __name__ == "__main__":
    main()
