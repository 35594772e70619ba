import csv
import io

import numpy as np
import pytest
from pyproj import CRS

from spinscan.gateway.exports.footprints import objects_geojson
from spinscan.gateway.exports.table import objects_csv
from spinscan.schemas.search import Match, SearchResult

SQUARE = [(500_000.0, 0.0), (500_004.0, 0.0), (500_004.0, 2.0), (500_000.0, 2.0)]


def match(model="van", footprint=SQUARE, joints=None):
    pose = np.eye(4)
    pose[:3, 3] = -1, 2, 3
    return Match.model_construct(
        model=model, T_scene_model=pose.tolist(), confidence=0.9, footprint=footprint, joints=joints
    )


def result(*matches, candidates=(), crs=None):
    return SearchResult(units="m", matches=matches, candidates=candidates, notes=[], crs=crs)


def rows(found):
    return list(csv.DictReader(io.StringIO(objects_csv(found))))


def test_each_joint_has_a_column():
    van, digger = rows(result(match('van, "big" é'), candidates=[match(joints={"slew": -0.5, "boom": None})]))
    assert (van["model"], van["x"], van["t23"], van["joint:slew"]) == ('van, "big" é', "-1.0", "3.0", "")
    assert (digger["status"], digger["joint:slew"], digger["joint:boom"]) == ("candidate", "-0.5", "unseen")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@A1", " =1"])
def test_a_name_is_no_formula(name):
    assert rows(result(match(name)))[0]["model"] == f"'{name}"


@pytest.mark.parametrize("footprint", [SQUARE, SQUARE[::-1]])
def test_footprints_are_closed_counter_clockwise_and_longitude_first(footprint):
    collection = objects_geojson(result(match(footprint=footprint), crs=CRS(32632).to_wkt()))
    ring = np.array(collection["features"][0]["geometry"]["coordinates"][0]) - [9, 0]
    assert np.abs(ring).max() < 1e-4
    assert (len(ring), ring[0].tolist()) == (5, ring[-1].tolist())
    assert ring[:-1, 0] @ ring[1:, 1] > ring[:-1, 1] @ ring[1:, 0]
    assert collection["frame"].startswith("WGS 84")


@pytest.mark.parametrize("crs", [None, 'LOCAL_CS["site grid",UNIT["metre",1]]'])
def test_with_no_place_on_earth_the_coordinates_stay_and_say_so(crs):
    collection = objects_geojson(result(match(), crs=crs))
    assert collection["features"][0]["geometry"]["coordinates"] == [[*SQUARE, SQUARE[0]]]
    assert "not longitude" in collection["frame"]
