"""The weights that a user names for an index, and those that an index gives out.

This module is light: `build` imports it.
"""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from indexer.errors import InvalidInputError, SettingsError
from indexer.shapes.settings import AUTO, PRESETS, SHIPPED, Settings
from indexer.store.folder import Folder, PathLike, real_path, user_path
from indexer.store.records import digest_of


def with_weights(given: dict[str, Any], weights: PathLike | None) -> dict[str, Any]:
    """A user's choices of `Settings`, with "default", "open" or a file. A file sets the preset."""
    if weights is None:
        return given
    if not isinstance(weights, str | os.PathLike):
        raise InvalidInputError(f"weights are default, open or a file, not {weights!r}")
    if weights in SHIPPED:
        return given | {"weights_from": weights}
    from indexer.shapes.weights_file import WeightsFile

    file = WeightsFile.read(user_path(weights))
    known = {
        source.name: (name, source)
        for name, preset in PRESETS.items()
        for source in (preset.recipe, preset.turning_recipe)
        if source
    }
    try:
        if file.recipe not in known:
            raise SettingsError(f"this release has no {file.recipe} recipe")
        preset, source = known[file.recipe]
        source.check(file)
        if given.get("preset", AUTO) not in (AUTO, preset):
            raise SettingsError(f"the weights are for the preset {preset}, not {given['preset']}")
    except SettingsError as error:
        raise SettingsError(f"{weights}: {error}") from None
    content = file.to_bytes()
    own = {"weights": content, "weights_from": f"file {digest_of(content)[:4].hex()}"}
    left_open = {"split": AUTO} if given.get("preset") == AUTO else {}
    return left_open | given | own | {"preset": preset}


def other_weights(settings: Settings, given: dict[str, Any]) -> Settings | None:
    """An index's settings with the weights in `given`; None if it has those already.

    A fit that went on from them stays, so that the command which built an index can update it.
    """
    name, content = given.get("weights_from"), given.get("weights", b"")
    if name is None or (content and content == settings.weights):
        return None
    if name == settings.weights_from:
        if settings.is_fitted:
            logging.getLogger("shapemover").info(
                "the index keeps what it has learned since it had those weights: "
                "`shapemover fit --undo` goes back to them"
            )
        return None
    other = replace(settings, weights=content, weights_from=name, is_fitted=False)
    other.check_own_weights()
    return other.with_latest_recipe()


def check_export(file: Path) -> None:
    """Raise unless weights can be written there, over nothing or over other weights."""
    from indexer.shapes.weights_file import WeightsFile

    place = real_path(file).parent
    if not place.is_dir():
        raise InvalidInputError(f"cannot write {file}: there is no folder {place}")
    if not os.access(place, os.W_OK):
        raise InvalidInputError(f"cannot write {file}: its folder is read-only")
    if file.exists():
        try:
            WeightsFile.read(file)
        except (SettingsError, InvalidInputError):
            raise InvalidInputError(
                f"{file} exists and is not a weights file: choose another name"
            ) from None


def export_weights(folder: Folder, file: Path) -> None:
    """Write the weights that an index uses."""
    check_export(file)
    with folder.read() as catalogue:
        settings = catalogue.settings
    if not settings.weights:
        raise SettingsError(f"the {settings.preset} preset has no weights")
    settings.weights_file.write(real_path(file))
