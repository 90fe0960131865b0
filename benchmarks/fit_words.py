"""Fit the weights of the `words` recipe under the exact EMD, with no labels of any real page.

    python benchmarks/fit_words.py FONTS ALPHABETS [--pages FOLDER]... -o indexer/shapes/words.npz

FONTS is a folder in which the Debian packages of `synthetic_words.PACKAGES` are unpacked
(`apt-get download`, then `dpkg -x`). ALPHABETS holds Omniglot's background characters, a folder for
each. The network learns from synthetic words first. It then goes on, in two rounds, with those and
with the words that it finds on each folder of pages, where words that are each other's nearest
count as the same. After each round its output is half whitened, in the recipe's dimensions.

The shipped weights were made in these stages, run one at a time, with the pages of washington,
greek and fraktur. The code has changed a little since: the words were found by an earlier
split, and until the first round ended a word had two rows of points and short words were not
enlarged. So a new run gives weights of the same kind, and not the same numbers.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from page_families import page_families, page_words
from synthetic_words import COPIES, WORDS, Scribe

from indexer.runtime.kernel import kernel
from indexer.shapes import words
from indexer.shapes.recipe import Arrays
from indexer.shapes.word_features import FEATURES, word_points
from indexer.transport import assignment

FAMILY = WORDS * COPIES
FAMILIES_A_STEP = 3
COMPONENTS, HIDDEN, WIDE = 160, (256, 128), 46
POSITION = 0.25, 0.15  # the weights of x and y, beside a description of length 1
FINAL_POSITION = 0.5  # the share of those that is kept, as a fitted description implies its place
SHARPNESS = 25.0  # a copy that is 10% nearer than a rival is 14 times as likely
LENIENCE = 0.4  # spares hopeless copies, such as one with a capital or one wrongly paired
EVENNESS = 0.06  # without it the network keeps 8 dimensions, which real words need more than
SYNTHETIC, STEPS = 3000, 2500  # families, and the steps taken on them alone
FIRST_ROUND, SECOND_ROUND = 400, 300  # families from each folder of pages
SECOND_WORDS = 2000  # the most words of a folder that the second round pairs up

Family = list[np.ndarray]


@kernel
def match_all(points: np.ndarray, partners: np.ndarray, distances: np.ndarray) -> None:
    """The optimal matching and the EMD of each pair of (count, n, d) point sets."""
    count, n, dimensions = points.shape
    costs, work = assignment.workspace(n)
    columns = np.zeros((count, dimensions, costs.shape[1]), np.float32)
    columns[:, :, :n] = points.transpose(0, 2, 1)
    unit = assignment.cost_unit(n, 2 * np.sqrt((points**2).sum(2).max()) + 1)
    for a in range(count):
        for b in range(a):
            assignment.fill_costs(columns[a], columns[b], n, unit, costs)
            distances[a, b] = distances[b, a] = assignment.solve(costs, n, unit, np.inf, work)
            partners[a, b] = work[assignment.COLUMN_OF, :n]


@kernel
def pull(points: np.ndarray, partners: np.ndarray, slopes: np.ndarray, out: np.ndarray) -> None:
    """Add the gradient of the sum of slopes times EMDs, in which the matchings stay as they are."""
    count, n, dimensions = points.shape
    for a in range(count):
        for b in range(a):
            slope = (slopes[a, b] + slopes[b, a]) / n
            for i in range(n):
                j = partners[a, b, i]
                p, q, to_p, to_q = points[a, i], points[b, j], out[a, i], out[b, j]
                square = np.float32(1e-6)
                for k in range(dimensions):
                    square += (p[k] - q[k]) * (p[k] - q[k])
                force = np.float32(slope / np.sqrt(square))
                for k in range(dimensions):
                    to_p[k] += force * (p[k] - q[k])
                for k in range(dimensions):
                    to_q[k] -= force * (p[k] - q[k])


def gradient_of(points: np.ndarray) -> np.ndarray:
    """The gradient of how poorly each copy of a word picks out the others from its family."""
    partners = np.zeros((FAMILY, FAMILY, points.shape[1]), np.int32)
    distances = np.zeros((FAMILY, FAMILY))
    match_all(points, partners, distances)
    word = np.arange(FAMILY) // COPIES
    others = word[:, None] != word
    same = ~others & ~np.eye(FAMILY, dtype=bool)
    # Ratios of distances are what count, so print and a loose hand are held to one standard.
    distances += 1e-3
    likeness = (distances / distances.mean()) ** -SHARPNESS
    rivals = (likeness * others).sum(1, keepdims=True)
    missed = same * rivals / (likeness + rivals)
    care = missed * (1 - missed + 1e-9) ** LENIENCE
    blame = care - care.sum(1, keepdims=True) * others * likeness / rivals
    gradient = np.zeros_like(points)
    pull(points, partners, blame * SHARPNESS / distances / same.sum(), gradient)
    return gradient


class WordNetwork(torch.nn.Module):
    """`WordWeights`, to be fitted. It starts as the whitened principal axes of `sample`."""

    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        sample = sample.reshape(-1, FEATURES)
        variances, axes = torch.linalg.eigh(torch.cov(sample.T))
        self.mean = sample.mean(0)
        self.whitening = (axes / variances.sqrt()).flip(1)[:, :COMPONENTS].contiguous()
        self.first = torch.nn.Linear(COMPONENTS, HIDDEN[0])
        self.second = torch.nn.Linear(*HIDDEN)
        self.last = torch.nn.Linear(COMPONENTS + HIDDEN[1], WIDE, bias=False)
        with torch.no_grad():
            self.last.weight[:] = torch.eye(*self.last.weight.shape) / 2

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            components = (features - self.mean) @ self.whitening
            hidden = self.second(self.first(components).relu()).relu()
            values = self.last(torch.cat([components, hidden], -1))
        values = torch.nn.functional.normalize(values.float(), dim=-1)
        return torch.cat([features[..., :2] * torch.tensor(POSITION), values], -1)

    @torch.no_grad()
    def narrow(self, sample: torch.Tensor) -> None:
        """Keep the principal axes of the output that the recipe has room for, half whitened."""
        values = self(sample)[..., 2:].flatten(0, 1)
        variances, axes = torch.linalg.eigh(values.T @ values / len(values))
        kept = (axes * (variances / variances.mean()) ** -0.25)[:, 2 - words.DIMENSIONS :]
        self.last.weight = torch.nn.Parameter(kept.T @ self.last.weight)

    def weights(self) -> Arrays:
        arrays = {
            "mean": self.mean,
            "whitening": self.whitening,
            "first": self.first.weight.T,
            "first_bias": self.first.bias,
            "second": self.second.weight.T,
            "second_bias": self.second.bias,
            "projection": self.last.weight.T,
            "position": torch.tensor(POSITION),
        }
        return {name: array.detach().half().contiguous().numpy() for name, array in arrays.items()}


def batches(families: list[Family], rng: np.random.Generator) -> Iterator[torch.Tensor]:
    """Features of a few families at a time. Some are turned or mirrored, as further scripts."""
    views = np.asarray, np.flip, np.fliplr, np.transpose
    while True:
        order = rng.permutation(len(families))
        for start in range(0, len(order), FAMILIES_A_STEP):
            inks = []
            for family in order[start : start + FAMILIES_A_STEP]:
                inks += map(views[rng.choice(4, p=[0.85, 0.07, 0.05, 0.03])], families[family])
            yield torch.from_numpy(np.array([word_points(i, words.POINTS).features for i in inks]))


def fit(network: WordNetwork, stream: Iterator[torch.Tensor], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.08)
    for _ in range(steps):
        points = network(next(stream))
        gradients = [gradient_of(family.numpy()) for family in points.detach().split(FAMILY)]
        loss = (points * torch.from_numpy(np.concatenate(gradients))).sum() / len(gradients)
        values = points[..., 2:].flatten(0, 1)
        loss += EVENNESS * (values.T @ values / len(values)).square().sum() * values.shape[1]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def fit_on_pages(
    network: WordNetwork,
    collections: list[list[np.ndarray]],
    synthetic: list[Family],
    count: int,
    rng: np.random.Generator,
) -> None:
    """One pass over `count` families from each collection of words, and half as many synthetic."""
    recipe = words.recipe("none", network.weights())
    families = [f for inks in collections for f in page_families(inks, recipe, count, rng)]
    families += [synthetic[i] for i in rng.choice(len(synthetic), len(families) // 2, False)]
    if families:
        fit(network, batches(families, rng), len(families) // FAMILIES_A_STEP, 1e-3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fonts", type=Path)
    parser.add_argument("alphabets", type=Path)
    parser.add_argument("--pages", type=Path, action="append", default=[])
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    scribe = Scribe(arguments.fonts, arguments.alphabets)
    synthetic = [scribe.family(rng) for _ in range(SYNTHETIC)]
    stream = batches(synthetic, rng)
    network = WordNetwork(torch.cat([next(stream) for _ in range(20)]))
    fit(network, stream, STEPS, 2e-3)
    collections = [page_words(folder) for folder in arguments.pages]
    fit_on_pages(network, collections, synthetic, FIRST_ROUND, rng)
    network.narrow(torch.cat([next(stream) for _ in range(20)]))
    fewer = [inks[:SECOND_WORDS] for inks in collections]
    fit_on_pages(network, fewer, synthetic, SECOND_ROUND, rng)
    network.narrow(torch.cat([next(stream) for _ in range(20)]))
    weights = dict(network.weights())
    weights["position"] *= FINAL_POSITION
    np.savez_compressed(arguments.output, **weights)


if __name__ == "__main__":
    main()
