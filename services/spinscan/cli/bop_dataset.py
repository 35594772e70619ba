"""What a BOP dataset's folder holds, and what is to be looked for in each image."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from spinscan.schemas.problems import describe_faults

_TARGET_LISTS = ("test_targets_bop19.json", "test_targets_bop24.json")
_DEPTH_SUFFIXES = (".png", ".tif")


class _Target(BaseModel):
    """The lists for detection name only images. Those for localisation also say what is in them."""

    scene_id: NonNegativeInt
    im_id: NonNegativeInt
    obj_id: NonNegativeInt | None = None
    inst_count: PositiveInt = 1


@dataclass(frozen=True)
class Frame:
    """`counts` gives the instances of each model that are to be found. Empty: any number of any."""

    scene_id: int
    im_id: int
    depth: Path
    cameras: Path
    counts: dict[str, int]


@dataclass(frozen=True)
class Dataset:
    name: str
    split: str
    models: dict[str, Path]
    frames: list[Frame]

    @property
    def result_name(self) -> str:
        """BOP's tools take the method, the dataset and the split from it."""
        return f"spinscan_{self.name}-{self.split.replace('_', '-')}.csv"


def read_dataset(
    folder: Path, *, split: str | None, models: str | None, targets: Path | None, sensor: str | None
) -> Dataset:
    """Every file that the run needs is looked for now, not hours into it."""
    scenes = _subfolder(folder, "--split", [split] if split else ["test", "test_primesense"])
    model_folder = _subfolder(folder, "--models", [models] if models else ["models", "models_cad"])
    if targets is None and scenes.name.startswith("test"):
        targets = next((folder / name for name in _TARGET_LISTS if (folder / name).is_file()), None)
    ending = f"_{sensor}" if sensor else ""
    wanted = _listed(targets) if targets else _every_image(scenes, ending)
    if not wanted:
        raise ValueError(
            f"{targets or scenes} names no depth image. Scenes are folders such as 000001/depth."
        )
    frames = [_frame(scenes, *ids, ending, counts) for ids, counts in sorted(wanted.items())]

    files = {path.stem: path for path in sorted(model_folder.glob("obj_[0-9]*.ply"))}
    named = {name for frame in frames for name in frame.counts}
    if missing := sorted((named or {*files} or {_model_name(1)}) - files.keys()):
        raise ValueError(f"There is no {model_folder / missing[0]}.ply. Unpack the dataset's models there.")
    if all(frame.counts for frame in frames):
        files = {name: files[name] for name in sorted(named)}
    return Dataset(folder.resolve().name, scenes.name, files, frames)


def _subfolder(folder: Path, option: str, names: list[str]) -> Path:
    for name in names:
        if (folder / name).is_dir():
            return folder / name
    present = ", ".join(sorted(path.name for path in folder.iterdir() if path.is_dir())) or "none"
    raise ValueError(f"{folder} has no folder {names[0]}. Give {option}; its folders are: {present}.")


def _model_name(obj_id: int) -> str:
    return f"obj_{obj_id:06d}"


def _listed(targets: Path) -> dict[tuple[int, int], dict[str, int]]:
    try:
        entries = TypeAdapter(list[_Target]).validate_json(targets.read_text("utf-8-sig"))
    except ValidationError as error:
        raise ValueError(
            f"{targets} is no list of BOP targets: {describe_faults(error.errors()[:3])}"
        ) from None
    wanted: dict[tuple[int, int], dict[str, int]] = {}
    for entry in entries:
        counts = wanted.setdefault((entry.scene_id, entry.im_id), {})
        if entry.obj_id is not None:
            counts[_model_name(entry.obj_id)] = entry.inst_count
    return wanted


def _every_image(scenes: Path, ending: str) -> dict[tuple[int, int], dict[str, int]]:
    return {
        (int(scene.name), int(image.stem)): {}
        for scene in scenes.iterdir()
        if scene.name.isdecimal()
        for image in _subfolder(scene, "--sensor", [f"depth{ending}"]).iterdir()
        if image.stem.isdecimal() and image.suffix in _DEPTH_SUFFIXES
    }


def _frame(scenes: Path, scene_id: int, im_id: int, ending: str, counts: dict[str, int]) -> Frame:
    scene = _existing(scenes / f"{scene_id:06d}")
    depths = _subfolder(scene, "--sensor", [f"depth{ending}"])
    depth = _existing(*(depths / f"{im_id:06d}{suffix}" for suffix in _DEPTH_SUFFIXES))
    return Frame(scene_id, im_id, depth, _existing(scene / f"scene_camera{ending}.json"), counts)


def _existing(*paths: Path) -> Path:
    for path in paths:
        if path.exists():
            return path
    raise ValueError(f"There is no {paths[0]}. Unpack the whole split, or give a shorter list as --targets.")
