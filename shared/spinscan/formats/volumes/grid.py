"""Where a volume's voxels are."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinscan.formats.errors import malformed
from spinscan.schemas.problems import InputError

Spacing = NDArray[np.float64] | None

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
_FLATTEST = 0.1  # the volume of a cell with edges of length 1


def spacing_needed() -> InputError:
    return InputError(
        "spacing-needed", "the file does not say how large its voxels are. Give `spacing`: x, y and z, in mm."
    )


def place(
    directions: ArrayLike, steps: ArrayLike | None, origin: ArrayLike, spacing: Spacing
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """T_world_voxel, and notes. `directions` has a row for each of i, j and k, of any length.

    `steps` are the file's own lengths for them, if it has any, and `spacing` the caller's.
    """
    own = np.asarray(np.nan if steps is None else steps, np.float64)
    has_own = bool(np.isfinite(own).all() and own.all())
    if spacing is None and not has_own:
        raise spacing_needed()
    notes: tuple[str, ...] = ()
    if spacing is not None and has_own and not np.allclose(np.abs(own), spacing, rtol=1e-3):
        listed = " x ".join(f"{abs(step):.4g}" for step in own)
        notes = (f"The stated spacing was used in place of the file's {listed} mm.",)
    axes = np.asarray(directions, np.float64)
    axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    lengths = own if spacing is None else np.where(own < 0, -spacing, spacing)
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = axes.T * lengths, origin
    if not np.isfinite(T).all() or abs(np.linalg.det(axes)) < _FLATTEST:
        raise malformed("the volume's axes or origin do not place it in space")
    return T, notes
