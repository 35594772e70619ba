"""Whether a pose is right."""

import numpy as np

from spinscan.geometry.kernel import Doubles
from spinscan.geometry.transforms import apply
from spinscan.surface.stack import Stack


def pose_errors(stack: Stack, found: Doubles, true: Doubles) -> Doubles:
    """How far the model's points are, on average, from their true places under each found
    `T_scene_model` (n, 4, 4), as a share of its diameter and under the best of its symmetries.

    The scene must be in the model's unit.
    """
    symmetries = stack.symmetries
    variants = stack.step * apply(np.linalg.inv(stack.frame.to_stack) @ symmetries.exact, symmetries.probes)
    gaps = apply(found, variants[0])[:, None] - apply(true, variants)
    errors: Doubles = np.linalg.norm(gaps, axis=-1).mean(axis=-1).min(axis=-1) / stack.diameter
    return errors
