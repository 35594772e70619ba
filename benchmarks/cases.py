"""Case files: models to register, scans to search, and the true poses.

A case file is JSON. `models` maps a name to `{put: {file, units}, diameter, probes, symmetries}`, and
each of `cases` is `{name, request: {scene, models?}, truth: [{model, T_scene_model, optional?}]}`.
Files are named relative to the folder above the case file's own.
"""

import json
from pathlib import Path

import numpy as np

from spinscan.formats.read import read_file
from spinscan.local import load_model


class Suite:
    def __init__(self, path, first=None):
        path = Path(path).resolve()
        content = json.loads(path.read_text())
        self.name, self.data = path.stem, path.parent.parent
        self.models, self.cases = content["models"], content["cases"][:first]

    def read(self, source):
        camera = source.get("camera", {})
        options = {
            "units": source.get("units"),
            "K": camera.get("K"),
            "depth_scale": source.get("depth_scale"),
        }
        return read_file(self.data / source["file"], **options)

    def library(self):
        sources = {name: model["put"] for name, model in self.models.items()}
        return {
            name: load_model(name, self.data / put["file"], units=put["units"])
            for name, put in sources.items()
        }

    def searched(self, case):
        return case["request"].get("models", list(self.models))

    def truth_of(self, case, name, pose):
        """The index of the true object that a pose is within a tenth of a diameter of, or None."""
        model = self.models[name]
        probes = np.c_[model["probes"], np.ones(len(model["probes"]))].T
        for index, truth in enumerate(case["truth"]):
            variants = np.array(truth["T_scene_model"]) @ np.array([np.eye(4), *model["symmetries"]])
            error = np.linalg.norm((variants - pose) @ probes, axis=1).mean(axis=1).min()
            if truth["model"] == name and error < 0.1 * model["diameter"]:
                return index
        return None
