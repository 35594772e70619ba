import pytest

from cases import Suite
from ct_cases import build_references, is_right, search


@pytest.mark.parametrize(("name", "numbers"), [("ct-bags", [0]), ("ct-phantom", [0, 13, 14])])
def test_real_items_are_found_and_absent_ones_are_not(test_data, name, numbers):
    suite = Suite(test_data / "cases" / f"{name}.json")
    references = build_references(suite)
    for case in (suite.cases[number] for number in numbers):
        matches = search(suite, case, references)[0].matches
        assert sorted(match.model for match in matches) == sorted(truth["model"] for truth in case["truth"])
        assert all(is_right(suite, case, match) for match in matches)
