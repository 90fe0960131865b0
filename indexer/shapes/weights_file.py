"""A recipe's weights as a file: an .npz of plain arrays, with their recipe and origin.

An index stores the same bytes, so what is known of some weights travels with them.
"""

import io
import math
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from indexer.errors import InvalidInputError, SettingsError
from indexer.runtime.filesystem import replacing

MOST_BYTES = 64 << 20  # of a file, and of all that it expands to
MOST_ARRAYS = 256
LARGEST_VALUE = 1e6  # products of a few such values still fit in a float32
FLOATS = (np.dtype("f2"), np.dtype("f4"), np.dtype("f8"))
FINGERPRINT = 6  # the numbers by which an item is known
# Beside the recipe's own arrays: each one's kind of dtype, and its number of axes.
ABOUT = {"recipe": ("U", 0), "recipe_version": ("i", 0), "origin": ("U", 1), "fitted_on": ("i", 2)}


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightsFile:
    """Fitted arrays, and what is known of them.

    arrays: with the names and shapes of the recipe's default weights.
    recipe, recipe_version: the `name` and `version` of the `RecipeSource` that they were made for.
    origin: a sentence for each fit, the earliest first: what it was made on, and under what terms.
    fitted_on: (N, FINGERPRINT) int64, a row for each item of a user that they have learned from.
    """

    arrays: dict[str, np.ndarray]
    recipe: str
    recipe_version: int
    origin: tuple[str, ...]
    fitted_on: np.ndarray = field(default_factory=lambda: np.empty((0, FINGERPRINT), np.int64))

    @classmethod
    def of(cls, content: bytes) -> "WeightsFile":
        """From bytes that this program made or has checked."""
        return cls._from_arrays(dict(np.load(io.BytesIO(content))) if content else {})

    @classmethod
    def read(cls, path: Path) -> "WeightsFile":
        """From a file that anyone may have made. `check_like` must follow before it is used."""
        try:
            if not path.is_file():
                raise InvalidInputError(f"weights are default, open or a file: {path} is no file")
            arrays = _plain_arrays(path)
            for name, (kind, axes) in ABOUT.items():
                if name not in arrays or (arrays[name].dtype.kind, arrays[name].ndim) != (
                    kind,
                    axes,
                ):
                    raise ValueError(f"it has no valid `{name}`")
            if arrays["fitted_on"].shape[1] != FINGERPRINT:
                raise ValueError("it has no valid `fitted_on`")
            return cls._from_arrays(arrays)
        except InvalidInputError:
            raise
        except OSError as error:
            raise SettingsError(f"cannot read {path}: {error.strerror or error}") from error
        except Exception as error:  # zipfile and numpy raise a dozen kinds for damaged bytes
            raise SettingsError(f"{path} is not a weights file: {error}") from error

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> "WeightsFile":
        return cls(
            arrays={name: array for name, array in arrays.items() if name not in ABOUT},
            recipe=str(arrays.get("recipe", "")),
            recipe_version=int(arrays.get("recipe_version", 0)),
            origin=tuple(map(str, arrays.get("origin", ()))),
            fitted_on=np.array(arrays.get("fitted_on", ()), np.int64).reshape(-1, FINGERPRINT),
        )

    def check_like(self, model: "WeightsFile") -> None:
        """Raise unless these arrays can stand in for `model`'s. Kernels check no bounds."""
        if odd := self.arrays.keys() ^ model.arrays.keys():
            fault = "lack the" if min(odd) in model.arrays else "have an unknown"
            raise SettingsError(f"the weights {fault} array `{min(odd)}`")
        for name, array in self.arrays.items():
            wanted = model.arrays[name]
            dtypes = FLOATS if wanted.dtype in FLOATS else (wanted.dtype,)
            if array.shape != wanted.shape or array.dtype not in dtypes:
                raise SettingsError(
                    f"the weights' array `{name}` is {array.dtype} {array.shape}, and the "
                    f"{model.recipe} recipe needs {wanted.dtype} {wanted.shape}"
                )
            if not (np.abs(array.astype(float)) <= LARGEST_VALUE).all():
                raise SettingsError(f"the weights' array `{name}` holds NaN or a huge value")

    def to_bytes(self) -> bytes:
        """The file's content, which is the same whenever the weights are."""
        about = {name: np.asarray(getattr(self, name)) for name in ABOUT}
        about["origin"] = about["origin"].astype(str)
        arrays = {name: np.asarray(self.arrays[name], order="C") for name in sorted(self.arrays)}
        np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **about, **arrays)
        return file.getvalue()

    def write(self, path: Path) -> None:
        """Write the file, whole or not at all."""
        with replacing(path) as draft:
            draft.write_bytes(self.to_bytes())


def _plain_arrays(path: Path) -> dict[str, np.ndarray]:
    """Every size is checked before memory is taken for it, and nothing is unpickled."""
    too_large = ValueError(f"it holds more than {MOST_BYTES >> 20} MB or {MOST_ARRAYS} arrays")
    if path.stat().st_size > MOST_BYTES:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) > MOST_ARRAYS or sum(one.file_size for one in members) > MOST_BYTES:
            raise too_large
        return {one.filename.removesuffix(".npy"): _plain_array(archive, one) for one in members}


def _plain_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"`{member.filename}` is compressed in a way that .npz does not use")
    with archive.open(member) as stream:
        content = io.BytesIO(stream.read(member.file_size))
    np.lib.format.read_magic(content)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(content)
    if dtype.kind not in "fiuU":
        raise ValueError(f"`{member.filename}` holds neither numbers nor text")
    values = np.frombuffer(content.read(), dtype)
    if len(values) != math.prod(shape):
        raise ValueError(f"`{member.filename}` is not as long as it says")
    return values.reshape(shape, order="F" if by_column else "C")
