"""Colour detection on real frames in BOP's layout: python benchmarks/colour.py DATA/linemod/colour

Each object's table is trained on the boxes in every second frame, and tried on the rest.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from spinscan.coregistration.colour.training import Example, train
from spinscan.coregistration.colour.windows import regions
from spinscan.formats.images import read_image


def read_frames(folder):
    """Each frame's image, and by object the labels of those that are over half visible."""
    poses, labels = (json.loads((folder / f"scene_{name}.json").read_text()) for name in ("gt", "gt_info"))
    for frame in sorted(poses, key=int):
        pairs = zip(poses[frame], labels[frame], strict=True)
        visible = {pose["obj_id"]: label for pose, label in pairs if label["visib_fract"] > 0.5}
        yield read_image(folder / "rgb" / f"{int(frame):06}.jpg"), visible


def trial(image, table, box):
    """Whether a region holds the box's centre, the same for the best region, the regions' share of the image,
    and the CPU time."""
    start = time.process_time()
    found = regions(image, table)
    seconds = time.process_time() - start
    x, y = np.add(box[:2], np.divide(box[2:], 2))
    hits = [region.left <= x < region.right and region.top <= y < region.bottom for region in found]
    covered = np.zeros(image.pixels.shape[:2], bool)
    for left, top, right, bottom, _ in found:
        covered[top:bottom, left:right] = True
    return any(hits), any(hits[:1]), covered.mean(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    frames = list(read_frames(parser.parse_args().folder))
    rows = {}
    for model in sorted({model for _, visible in frames for model in visible}):
        # The first frame is also a recognition case, so it is never trained on.
        training, testing = ([(i, v[model]) for i, v in frames[at::2] if model in v] for at in (1, 0))
        table, _ = train(Example(image, boxes=[label["bbox_visib"]]) for image, label in training)
        rows[model] = [trial(image, table, label["bbox_obj"]) for image, label in testing]
    rows["All"] = [row for trials in rows.values() for row in trials]
    print("| Object | Centre in a region | In the best region | Mean area | CPU ms |\n|---|---|---|---|---|")
    for name, trials in rows.items():
        found, first, area, seconds = np.array(trials).T
        print(
            f"| {name} | {found.sum():.0f}/{len(found)} | {first.sum():.0f} | {area.mean():.1%} | "
            f"{1000 * np.median(seconds):.0f} |"
        )


if __name__ == "__main__":
    main()
