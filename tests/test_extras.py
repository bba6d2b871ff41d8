"""What gpulab asks to have installed."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from gpulab import extras

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
EXTRAS = PROJECT["optional-dependencies"]


@pytest.mark.parametrize("group", ["required", *EXTRAS])
def test_every_package_has_an_upper_bound(group):
    for line in EXTRAS.get(group, PROJECT["dependencies"]):
        assert not Requirement(line).specifier.contains("99999"), line


def test_the_advice_names_the_packages_of_each_extra():
    assert extras.PACKAGES | {"test": EXTRAS["test"]} == EXTRAS
