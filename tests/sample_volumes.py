"""Small CT files, written without spinscan's own code. `T` takes (i, j, k, 1) to LPS millimetres."""

import imagecodecs
import nibabel
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

import sample_scene
from sample_files import written
from spinscan.formats.types import Volume

PERSON = "Surname^Given"
_ENCODERS = {
    uid.JPEGLosslessSV1: lambda plane: imagecodecs.jpeg8_encode(
        plane, lossless=True, predictor=1, bitspersample=16
    ),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k", reversible=True),
}


def _dataset(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def _geometry(T):
    lengths = np.linalg.norm(T[:3, :2], axis=0)
    return {
        "ImagePositionPatient": T[:3, 3].round(8).tolist(),
        "ImageOrientationPatient": (T[:3, :2] / lengths).T.ravel().round(8).tolist(),
        "PixelSpacing": lengths[::-1].round(8).tolist(),
    }


def dicom(pixels, T, syntax=uid.ExplicitVRLittleEndian, **tags):
    dataset = _dataset(PatientName=PERSON, PatientID=PERSON, SeriesDescription=PERSON, SeriesNumber=2)
    dataset.SeriesInstanceUID, dataset.SOPClassUID = "1.2", uid.CTImageStorage
    dataset.SOPInstanceUID = f"1.2.{tags.get('InstanceNumber', 0)}"
    dataset.file_meta = FileMetaDataset()
    if pixels is not None:
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
    dataset.update(({} if T is None else _geometry(T)) | tags)
    if syntax == uid.RLELossless:
        dataset.compress(syntax, generate_instance_uid=False)
    elif syntax in _ENCODERS:
        dataset.PixelData = encapsulate([bytes(_ENCODERS[syntax](plane)) for plane in pixels])
        dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    return written(lambda out: dataset.save_as(out, enforce_file_format=True))


def _at_slice(T, k):
    return np.c_[T[:, :3], T @ [0, 0, k, 1]]


def dicom_series(values, T, first=1, **tags):
    return [dicom(plane, _at_slice(T, k), InstanceNumber=first + k, **tags) for k, plane in enumerate(values)]


def multi_frame(values, T, syntax=uid.ExplicitVRLittleEndian, sop_class=uid.EnhancedCTImageStorage):
    """With its geometry in functional groups."""

    def group(k, **sequences):
        tags = _geometry(_at_slice(T, k))
        return _dataset(**{name: [_dataset(**{tag: tags[tag]})] for name, tag in sequences.items()})

    shared = group(
        0, PlaneOrientationSequence="ImageOrientationPatient", PixelMeasuresSequence="PixelSpacing"
    )
    own = [group(k, PlanePositionSequence="ImagePositionPatient") for k in range(len(values))]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    return dicom(values, None, syntax, SOPClassUID=sop_class, **groups)


def nifti(values, T, kind=nibabel.Nifti1Image, unit="mm", qform_only=False):
    affine = np.diag([-1, -1, 1, 1]) @ T
    image = kind(values.T, None if qform_only else affine)
    if qform_only:
        image.set_qform(affine, 1, update_affine=False)
    image.header.set_xyzt_units(unit)
    image.header["descrip"] = PERSON
    return image.to_bytes()


def _words(numbers, separator=" "):
    return separator.join(map(repr, np.ravel(numbers).tolist()))


def nrrd_header(values, T, encoding="raw", space="left-posterior-superior"):
    i, j, k, origin = (f"({_words(column, ',')})" for column in T[:3].T)
    lines = ["NRRD0004", "type: short", "dimension: 3", f"sizes: {_words(values.shape[::-1])}"]
    lines += [f"space: {space}", f"space directions: {i} {j} {k}", f"space origin: {origin}"]
    lines += ["endian: little", f"encoding: {encoding}", f"0010|0010:={PERSON}"]
    return "\n".join([*lines, "\n"]).encode()


def meta_header(values, T, data_file="LOCAL", compressed=False):
    steps = np.linalg.norm(T[:3, :3], axis=0)
    lines = ["ObjectType = Image", "NDims = 3", f"CompressedData = {compressed}", f"Name = {PERSON}"]
    lines += [f"TransformMatrix = {_words((T[:3, :3] / steps).T)}", f"Offset = {_words(T[:3, 3])}"]
    lines += [f"ElementSpacing = {_words(steps)}", f"DimSize = {_words(values.shape[::-1])}"]
    return "\n".join([*lines, "ElementType = MET_SHORT", f"ElementDataFile = {data_file}\n"]).encode()


TURN = np.array([[0.0, -1, 0, 300], [0, 0, -1, 20], [1, 0, 0, -50], [0, 0, 0, 1]])


def item():
    """The sample blocks, in voxels of 3 mm."""
    centres = np.moveaxis(np.indices((48, 42, 66)), 0, -1)[..., ::-1] * 3.0 - 16.5
    values = np.full(centres.shape[:3], -1000, np.float32)
    for low, high in sample_scene.BLOCKS_MM:
        share = (np.minimum(centres + 1.5, high) - np.maximum(centres - 1.5, low)).clip(0) / 3
        values += 1400 * share.prod(axis=-1)
    T = np.diag([3.0, 3, 3, 1])
    T[:3, 3] = -16.5
    return Volume(values, T)


ITEM = item()
BAG = Volume(np.pad(ITEM.values, [(0, 9)] * 3, constant_values=-1000), TURN @ ITEM.T_world_voxel)
