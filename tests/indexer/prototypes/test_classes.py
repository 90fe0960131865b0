from dataclasses import replace

import numpy as np
import pytest

from indexer import InvalidInputError, Shape, emd
from indexer.prototypes.classes import class_prototypes
from indexer.prototypes.styles import MOST_STYLES
from indexer.shapes import ink_clusters

WEIGHTED = ink_clusters.recipe("none")
EQUAL = replace(WEIGHTED, weighted=False)
POINTS, SKETCH = 12, 128


def written(rng, counts, weighted=False):
    """Some styles, noisy members of each, and sketches that tell the styles apart."""
    styles = [
        Shape(rng.normal(size=(POINTS, 2)), rng.dirichlet(np.full(POINTS, 9)) if weighted else None)
        for _ in counts
    ]
    kinds = rng.permutation(np.arange(len(counts)).repeat(counts))
    members = [Shape(rng.normal(styles[k].points, 0.05), styles[k].weights) for k in kinds]
    sketches = rng.normal(rng.normal(size=(len(counts), SKETCH))[kinds], 0.3)
    return styles, members, sketches.astype(np.float32)


@pytest.mark.parametrize("recipe", [EQUAL, WEIGHTED])
@pytest.mark.parametrize("counts", [[200], [150, 90, 40]])
def test_each_way_of_writing_a_class_gets_its_median(recipe, counts):
    styles, members, sketches = written(np.random.default_rng(0), counts, recipe.weighted)
    found = class_prototypes(members.__getitem__, sketches, recipe)
    assert [size for _, size in found] == counts
    for (prototype, _), style in zip(found, styles, strict=True):
        assert emd(prototype, style) < 0.03  # a member is at 0.06
        assert len(prototype) == POINTS and prototype.equal_weights != recipe.weighted


def test_the_number_is_capped_unless_it_is_given():
    _, members, sketches = written(np.random.default_rng(1), [10] * 12)
    for count, expected in ((None, MOST_STYLES), (1, 1), (11, 11)):
        found = class_prototypes(members.__getitem__, sketches, EQUAL, count=count)
        assert len(found) == expected and sum(size for _, size in found) == 120


@pytest.mark.parametrize("invariance", ["none", "both"])
@pytest.mark.parametrize("copies", [1, 30])
def test_a_class_of_one_shape_is_its_own_prototype(copies, invariance):
    _, (member,), sketch = written(np.random.default_rng(2), [1], weighted=True)
    recipe = ink_clusters.recipe(invariance)
    [(prototype, size)] = class_prototypes(
        lambda _: member, sketch.repeat(copies, 0), recipe, count=3
    )
    assert size == copies and emd(prototype, member) < 1e-9


def test_a_huge_class_is_sampled():
    _, members, sketches = written(np.random.default_rng(3), [70, 30])
    read = []

    def shape_at(row):
        read.append(row)
        return members[row % 100]

    found = class_prototypes(shape_at, np.tile(sketches, (1000, 1)), EQUAL, count=2)
    assert len(read) < 500 and sum(size for _, size in found) == 100_000
    assert found[0][1] == pytest.approx(70_000, rel=0.05)


def test_members_are_brought_to_one_pose_under_an_invariance():
    rng = np.random.default_rng(4)
    recipe = replace(ink_clusters.recipe("both"), weighted=False)
    styles, members, sketches = written(rng, [30, 20])
    posed = [recipe.posed(member)[rng.integers(len(recipe.poses))] for member in members]
    found = class_prototypes(posed.__getitem__, rng.permutation(sketches), recipe, count=2)
    assert [size for _, size in found] == [30, 20]
    for (prototype, _), style in zip(found, styles, strict=True):
        assert min(emd(pose, style) for pose in recipe.posed(prototype)) < 0.03


def test_an_empty_class_and_a_count_of_zero_are_refused():
    _, members, sketches = written(np.random.default_rng(5), [3])
    with pytest.raises(InvalidInputError):
        class_prototypes(members.__getitem__, sketches[:0], EQUAL)
    with pytest.raises(InvalidInputError):
        class_prototypes(members.__getitem__, sketches, EQUAL, count=0)
