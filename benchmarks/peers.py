"""The open tools, each at the best settings that we found. `d` is the model's diameter.

Each is built from one model's oriented points, and then finds its one best pose in a scan whose
sensor is at the origin.
"""

import cv2
import kiss_matcher
import numpy as np
import open3d as o3d

from spinscan.geometry.transforms import apply, rigid
from spinscan.simulate.shapes import diameter

registration = o3d.pipelines.registration
o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)


def cloud(points, normals=None):
    result = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.array(points, np.float64)))
    if normals is not None:
        result.normals = o3d.utility.Vector3dVector(np.array(normals, np.float64))
    return result


def without_table(points, tolerance):
    o3d.utility.random.seed(0)
    plane, _ = cloud(points[::20]).segment_plane(tolerance, 3, 300)
    return cloud(points[np.abs(points @ plane[:3] + plane[3]) > tolerance])


def _near(radius, count):
    return o3d.geometry.KDTreeSearchParamHybrid(radius, count)


def _oriented(scene, voxel):
    sampled = scene.voxel_down_sample(voxel)
    sampled.estimate_normals(_near(2 * voxel, 30))
    sampled.orient_normals_towards_camera_location()
    return sampled


class Peer:
    def __init__(self, model, d):
        self.d, self.model = d, model
        self.coarse = self.sampled(0.04)

    def sampled(self, share):
        return self.model.voxel_down_sample(share * self.d).normalize_normals()

    def refine(self, scene, pose):
        """The pose after point-to-plane ICP, and ICP's fitness: the only confidence on offer."""
        method = registration.TransformationEstimationPointToPlane()
        limits = registration.ICPConvergenceCriteria(max_iteration=15)
        result = registration.registration_icp(self.coarse, scene, 0.04 * self.d, pose, method, limits)
        return result.transformation, result.fitness


class Open3D(Peer):
    name = "Open3D FPFH"

    def __init__(self, model, d):
        super().__init__(model, d)
        self.features = registration.compute_fpfh_feature(self.coarse, _near(0.2 * d, 100))

    def find(self, scene):
        voxel = 0.04 * self.d
        scene = _oriented(scene, voxel)
        features = registration.compute_fpfh_feature(scene, _near(5 * voxel, 100))
        checks = [
            registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
        ]
        result = registration.registration_ransac_based_on_feature_matching(
            self.coarse, scene, self.features, features, True, 1.5 * voxel,
            registration.TransformationEstimationPointToPoint(), 3, checks,
            registration.RANSACConvergenceCriteria(100_000, 0.999),
        )  # fmt: skip
        return self.refine(scene, result.transformation)


class KissMatcher(Peer):
    """It turns normals toward the origin. So the model is centred there and the scene put beyond it,
    which makes both sets point inward. Lengths are in voxels, as its noise bounds assume about one."""

    name = "KISS-Matcher"

    def __init__(self, model, d):
        super().__init__(model, d)
        points = np.asarray(self.sampled(0.015).points)
        self.centre, self.scale = points.mean(axis=0), 0.3 / (0.03 * d)
        self.points = ((points - self.centre) * self.scale).astype(np.float32)

    def find(self, scene):
        # Thinning first spares it the slow conversion of every point.
        points = np.asarray(scene.voxel_down_sample(0.015 * self.d).points)
        behind = 2 * points.mean(axis=0)
        matcher = kiss_matcher.KISSMatcher(kiss_matcher.KISSMatcherConfig(0.3))
        found = matcher.estimate(self.points, ((points - behind) * self.scale).astype(np.float32))
        shift = found.translation / self.scale + behind - found.rotation @ self.centre
        return self.refine(_oriented(scene, 0.04 * self.d), rigid(found.rotation, shift))


class OpenCV(Peer):
    name = "OpenCV PPF"

    def __init__(self, model, d):
        super().__init__(model, d)
        self.detector = cv2.ppf_match_3d_PPF3DDetector(0.04, 0.05)
        self.detector.trainModel(self.table(self.sampled(0.07)))

    @staticmethod
    def table(points):
        return np.hstack([points.points, points.normals]).astype(np.float32)

    def find(self, scene):
        # Its own sampling is relative to the scene's size, so it is set too fine to matter.
        poses = self.detector.match(self.table(_oriented(scene, 0.05 * self.d)), 1 / 2, 0.005)
        scene = _oriented(scene, 0.04 * self.d)
        return max((self.refine(scene, found.pose) for found in poses[:20]), key=lambda result: result[1])


class TunedIcp:
    """Refines a rough pose: two point-to-point stages with wide gates, then robust point-to-plane, each on
    the model's points that face the sensor and are not hidden at the pose so far."""

    def __init__(self, mesh):
        self.d = diameter(mesh)
        shape = o3d.geometry.TriangleMesh(
            o3d.utility.Vector3dVector(mesh.vertices), o3d.utility.Vector3iVector(mesh.triangles)
        )
        o3d.utility.random.seed(0)
        self.points = np.asarray(
            shape.sample_points_uniformly(20_000).voxel_down_sample(0.025 * self.d).points
        )

    def visible(self, pose):
        points = apply(pose, self.points)
        ranges = np.linalg.norm(points, axis=1)
        cells = np.rint(points[:, :2] / points[:, 2:] * ranges.mean() / (0.04 * self.d)) @ (1, 1e5)
        pixels = np.unique(cells, return_inverse=True)[1]
        nearest = np.full(pixels.max() + 1, np.inf)
        np.minimum.at(nearest, pixels, ranges)
        return cloud(self.points[ranges < nearest[pixels] + 0.06 * self.d])

    def refine(self, points, pose):
        offsets = points - apply(pose, self.points).mean(axis=0)
        near = cloud(points[np.einsum("ij,ij->i", offsets, offsets) < (0.9 * self.d) ** 2])
        scene, limits = _oriented(near, 0.025 * self.d), registration.ICPConvergenceCriteria(max_iteration=20)
        for gate in (0.25, 0.12, 0.06, 0.03):
            method = registration.TransformationEstimationPointToPoint()
            if gate < 0.1:
                method = registration.TransformationEstimationPointToPlane(
                    registration.TukeyLoss(gate * self.d)
                )
            pose = registration.registration_icp(
                self.visible(pose), scene, gate * self.d, pose, method, limits
            ).transformation
        return pose


PEERS = (Open3D, KissMatcher, OpenCV)
