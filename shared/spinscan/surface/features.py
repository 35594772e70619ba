"""A pose's measures as ratios and logarithms, which mean the same for any model and any scan."""

import numpy as np

from spinscan.geometry.kernel import Floats
from spinscan.surface.verification import named


def _share(part: Floats, rest: Floats) -> Floats:
    """The root spreads out the small shares, where the differences lie."""
    return np.sqrt(part / (part + rest + 1))


def pose_features(measures: Floats) -> Floats:
    m = named(measures)
    on, density = m["on"], m["density"]
    face = m["seen"] + m["grazed"] + m["through"] + m["touched"] + m["covered"] + m["missing"]
    outline = m["edge"] + m["flush"] + m["edge_covered"] + m["edge_missing"] + m["edge_unseen"]
    misfits = (
        "askew",
        "loose",
        "inside",
        "outside",
        "background_on",
        "background_inside",
        "leak",
        "far_leak",
        "attached",
    )
    verdicts = ("seen", "grazed", "through", "touched", "covered", "missing", "missing_face_on")
    columns = [
        np.log1p(on),
        np.log(density),
        np.sqrt(m["error_2"] / (on + 1)) / m["tolerance"],
        np.log(m["error_2"] / (on + 1) + 1e-3),
        np.log(1.005 - m["cosine"] / (on + 0.01)),
        np.log(m["roughness"] / (on + 1) + 0.01),
        m["segment_share"] / (on + 1),
        m["tight"] / (on + 1),
        *(_share(m[name], on) for name in misfits),
        *(
            np.log1p(m[f"peak_{name}"] / density)
            for name in ("inside", "outside", "loose", "attached", "far_leak")
        ),
        np.sqrt(m["sunk"]),
        *(np.log(m[name] + 0.01) for name in ("bias", "worst_bias", "seen_bias", "worst_seen_bias", "noise")),
        *(m[name] for name in ("covered_area", "best_view", "stiffness", "tolerance", "freedom")),
        np.sqrt(m["hole"]),
        *(np.log(m[name] + 0.05) for name in ("worst_hole", "loosest", "area", "span")),
        m["curvature"] / (on + 1),
        np.sqrt(np.maximum(m["curvature_2"] / (on + 1) - (m["curvature"] / (on + 1)) ** 2, 0)),
        np.log1p(m["concavity"]),
        np.sqrt(m["model_curvature_2"]),
        m["has_viewpoint"],
        np.sqrt(m["pixel"]),
        np.log((m["noise"] + 0.01) / m["pixel"]),
        np.log1p(m["seen"]),
        np.log1p(m["through"]),
        *(np.sqrt(m[name] / (face + 1)) for name in verdicts),
        _share(m["through"] + m["grazed"], m["seen"]),
        np.sqrt(m["seen_error_2"] / (m["seen"] + 1)) / m["tolerance"],
        *(np.log1p(m[f"peak_{name}"]) for name in ("through", "grazed", "touched", "missing", "flush")),
        *(
            np.log1p(m[name])
            for name in ("core_behind", "core_before", "peak_core_behind", "peak_core_before")
        ),
        *(np.log1p(m[name] / density) for name in ("inside", "outside", "attached")),
        *(m[name] / (outline + 1) for name in ("edge", "flush", "edge_covered", "edge_missing")),
    ]
    return np.column_stack(columns).astype(np.float32)
