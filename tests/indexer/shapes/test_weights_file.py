import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from indexer.errors import InvalidInputError, SettingsError
from indexer.pipeline.weights import with_weights
from indexer.shapes import weights_file
from indexer.shapes.settings import PRESETS, RESEARCH_ONLY, SHIPPED, Settings

SOURCES = [s for p in PRESETS.values() for s in (p.recipe, p.turning_recipe) if s and s.weights]
GOOD = dict(np.load(io.BytesIO(Settings.asked().weights)))
NAME = next(iter(Settings.asked().weights_file.arrays))


@pytest.mark.parametrize("which", SHIPPED)
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_shipped_weights_state_their_origin_and_choose_their_recipe(source, which, tmp_path):
    (file := tmp_path / "weights").write_bytes(source.shipped_weights(which))
    settings = Settings.asked(**with_weights({}, file))
    assert (settings.recipe_source, settings.has_own_weights) == (source, True)
    assert settings.weights_file.origin and not len(settings.weights_file.fitted_on)
    is_open = settings.weights == source.shipped_weights("open")
    assert (RESEARCH_ONLY in " ".join(settings.weights_file.origin)) != is_open


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({NAME: GOOD[NAME][:-1]}, "recipe needs"),
        ({NAME: GOOD[NAME].astype(np.int64)}, "recipe needs"),
        ({NAME: GOOD[NAME] * np.nan}, "NaN"),
        ({NAME: np.full(GOOD[NAME].shape, 1e300)}, "huge"),
        ({NAME: None}, "lack the array"),
        ({NAME: np.array([{"needs": "pickle"}])}, "neither numbers nor text"),
        ({"more": np.zeros(2)}, "unknown array"),
        ({"origin": None}, "not a weights file"),
        ({"fitted_on": np.zeros((2, 3), int)}, "not a weights file"),
        ({"recipe": np.array("words"), "recipe_version": np.array(1)}, "array"),
        ({"recipe": np.array("runes")}, "no runes recipe"),
        ({"recipe_version": np.array(999)}, "newer shapemover"),
        ({"recipe_version": np.array(0)}, "fit them again"),
    ],
)
def test_a_file_that_the_recipe_cannot_run_on_is_refused(change, message, tmp_path):
    arrays = {name: array for name, array in (GOOD | change).items() if array is not None}
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(SettingsError, match=message):
        with_weights({}, tmp_path / "bad.npz")


def test_sizes_are_checked_before_memory_is_taken(tmp_path, monkeypatch):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    with zipfile.ZipFile(tmp_path / "short.npz", "w") as archive, archive.open("a.npy", "w") as npy:
        np.lib.format.write_array_header_1_0(npy, header)
    with pytest.raises(SettingsError, match="not as long as it says"):
        with_weights({}, tmp_path / "short.npz")
    np.savez_compressed(tmp_path / "large.npz", a=np.zeros(1 << 18))
    monkeypatch.setattr(weights_file, "MOST_BYTES", 1 << 20)
    with pytest.raises(SettingsError, match="more than 1 MB"):
        with_weights({}, tmp_path / "large.npz")


def test_a_missing_cut_or_mismatched_file_is_named(tmp_path):
    file = tmp_path / "mine.npz"
    with pytest.raises(InvalidInputError, match="default, open or a file"):
        with_weights({}, file)
    file.write_bytes(Settings.asked().weights[:-100])
    with pytest.raises(SettingsError, match=r"mine\.npz is not a weights file"):
        with_weights({}, file)
    file.write_bytes(Settings.asked().weights)
    with pytest.raises(SettingsError, match="for the preset handwriting, not words"):
        with_weights({"preset": "words"}, file)
    with pytest.raises(SettingsError, match="not lettering: they need --invariance none"):
        Settings.asked(**with_weights({"invariance": "rotation"}, file))


def test_open_weights_stay_open_under_another_preset_and_after_a_fit():
    fitted = replace(Settings.asked(weights_from="open"), is_fitted=True)
    other = fitted.changed({"preset": "silhouette"})
    assert (other.weights_from, other.is_fitted) == ("open", False)
    assert other.weights == other.recipe_source.shipped_weights("open")
    assert fitted.changed({"points": 32}).is_fitted


@pytest.mark.parametrize("which", SHIPPED)
def test_a_file_gives_way_to_shipped_weights_of_no_stricter_terms(which, tmp_path):
    start = Settings.asked(weights_from=which).weights_file
    replace(start, origin=(*start.origin, "Then fitted on mine.")).write(tmp_path / "mine.npz")
    own = Settings.asked(**with_weights({"points": 32}, tmp_path / "mine.npz"))
    upgraded = own.with_arrays({}, recipe_version=0).with_latest_recipe()
    for other in own.changed({"preset": "words"}), own.changed({"invariance": "both"}), upgraded:
        assert other.weights_from == which
        assert other.weights == other.recipe_source.shipped_weights(which)
