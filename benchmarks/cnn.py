"""A fitted peer: a small CNN, on the real images that our default weights were fitted on.

One network is for writing. The one for silhouettes goes on from it. Both descend a supervised
contrastive loss on warped images, and together take about 10 minutes of one core.
`learned_peers.py` fits them when it first needs them.
"""

import sys
from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional as F

SIDES = {"writing": 48, "silhouette": 64}
STEPS = {"writing": 1800, "silhouette": 240}
# How many classes of each set a batch holds, and how many images of each class.
CLASSES = {
    "writing": {"alphabets": 14, "persian-letters": 8, "persian-digits": 4, "chinese": 6},
    "silhouette": {"mpeg7": 12, "leaves": 12},
}
EXAMPLES = 3
NEW_WHEN_TURNED = ("alphabets", "chinese")  # each of a class's eight poses is a further class
LAYERS = ((32, 5, 2), (48, 3, 2), (48, 3, 1), (96, 3, 2), (96, 3, 1))  # channels, kernel, stride
GRID, DIMENSIONS, TEMPERATURE, RATE, FILL = 6, 128, 0.08, 0.004, 0.85
REPORTED = 60  # steps between reports of the loss


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        layers, before = [], 1
        for channels, kernel, stride in LAYERS:
            convolution = nn.Conv2d(before, channels, kernel, stride, kernel // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
            before = channels
        self.body = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.head = nn.Sequential(
            nn.Linear(before * GRID**2, DIMENSIONS), nn.BatchNorm1d(DIMENSIONS)
        )

    def forward(self, images):
        """The last feature map, and the embedding."""
        features = self.body(images.contiguous(memory_format=torch.channels_last))
        if features.shape[-1] != GRID:
            features = F.adaptive_avg_pool2d(features, GRID)
        return features, self.head(features.flatten(1))


def canvas(ink, kind):
    """Writing has half of its aspect ratio evened out. A silhouette is laid along its long axis."""
    image, side = Image.fromarray(ink), SIDES[kind]
    if kind == "silhouette":
        (xx, xy), (_, yy) = np.cov(np.nonzero(ink.T > 127))
        degrees = np.degrees(np.arctan2(2 * xy, xx - yy) / 2)
        image = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
        image = image.crop(image.getbbox())
    power = 0.5 if kind == "writing" else 1
    size = [max(round(FILL * side * (n / max(image.size)) ** power), 1) for n in image.size]
    whole = Image.new("L", (side, side))
    whole.paste(image.resize(size, Image.Resampling.BILINEAR), [(side - n) // 2 for n in size])
    return np.asarray(whole)


def canvases(inks, kind):
    return torch.from_numpy(np.array([canvas(ink, kind) for ink in inks]))[:, None]


def posed(images, pose):
    """In one of the square's eight poses."""
    return torch.rot90(images.flip(-1) if pose >= 4 else images, pose % 4, (-2, -1))


def warped(images, kind):
    """Under a random affine map and a smooth warp; writing also with a wider or thinner pen."""
    count, strength = len(images), 1.0 if kind == "writing" else 0.5
    noise = torch.randn(count, 2, 3) * torch.tensor([[0.06, 0.1, 0.035], [0.08, 0.06, 0.035]])
    grid = F.affine_grid(torch.eye(2, 3) + strength * noise, (count, 1, 5, 5), align_corners=True)
    grid = (grid + 0.035 * strength * torch.randn_like(grid)).permute(0, 3, 1, 2)
    grid = F.interpolate(grid, images.shape[-2:], mode="bilinear", align_corners=True)
    images = F.grid_sample(images, grid.permute(0, 2, 3, 1), align_corners=True)
    if kind == "silhouette":
        return images
    wider = F.conv2d(images, torch.ones(1, 1, 3, 3), padding=1).clamp(max=1)
    change = torch.rand(count, 1, 1, 1) * 1.6 - 0.8
    return torch.lerp(images, torch.where(change > 0, wider, images**2), change.abs())


def batch_of(sets, kind, rng):
    """EXAMPLES images of each class in turn. The classes of an alphabet lie side by side."""
    groups = []
    for name, count in CLASSES[kind].items():
        classes = sets[name]
        near = (rng.integers(len(classes)) + np.arange(min(len(classes), 48))) % len(classes)
        for number in rng.choice(near, count, replace=False):
            images = classes[number][rng.choice(len(classes[number]), EXAMPLES, replace=False)]
            if kind == "silhouette":  # the long axis leaves four poses open
                images = torch.stack([posed(one, 2 * int(rng.integers(4))) for one in images])
            elif name in NEW_WHEN_TURNED and rng.random() < 0.5:
                images = posed(images, int(rng.integers(8)))
            groups.append(images)
    return warped(torch.cat(groups) / 255, kind)


def contrastive_loss(embeddings):
    unit, own = F.normalize(embeddings), torch.eye(len(embeddings), dtype=torch.bool)
    labels = torch.arange(len(unit)) // EXAMPLES
    chances = (unit @ unit.T / TEMPERATURE).masked_fill(own, -1e4).log_softmax(1)
    return -chances[(labels[:, None] == labels) & ~own].mean()


def fit(network, kind, read):
    """`read(name)` gives the ink and class numbers of the part of a set that is fitted on."""
    rng, sets = np.random.default_rng(0), {}
    for name in CLASSES[kind]:
        inks, labels = read(name)
        images = canvases(inks, kind)
        sets[name] = [images[labels == label] for label in np.unique(labels)]
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, STEPS[kind], pct_start=0.1)
    network.train()
    losses = []
    for step in range(1, STEPS[kind] + 1):
        optimiser.zero_grad()
        loss = contrastive_loss(network(batch_of(sets, kind, rng))[1])
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % REPORTED == 0:
            recent = np.mean(losses[-REPORTED:])
            print(f"{kind}: step {step} of {STEPS[kind]}, loss {recent:.3f}", file=sys.stderr)


@cache
def network_for(kind, folder, read):
    """The fitted network, which is kept in `folder`."""
    torch.manual_seed(0)
    network, file = Network(), folder / f"cnn-{kind}.pt"
    if not file.exists():
        if kind == "silhouette":
            network.load_state_dict(network_for("writing", folder, read).state_dict())
        fit(network, kind, read)
        torch.save(network.state_dict(), file)
    network.load_state_dict(torch.load(file, weights_only=True))
    return network.eval()


@torch.no_grad()
def vectors(network, inks, kind):
    """(count, poses, d) by each of two readings. A feature map may suit a new script better."""
    images, readings = canvases(inks, kind) / 255, []
    for pose in range(8 if kind == "silhouette" else 1):
        outputs = [network(posed(some, pose)) for some in images.split(128)]
        features, embeddings = (torch.cat(parts) for parts in zip(*outputs, strict=True))
        readings.append((embeddings, F.avg_pool2d(features, 3, 2, 1).flatten(1)))
    stacked = (torch.stack(poses, 1).numpy() for poses in zip(*readings, strict=True))
    return dict(zip(("embedding", "feature map"), stacked, strict=True))
