"""The pinned versions install on every Python that the README names."""

from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from support import ROOT

PYTHONS = [f"3.{minor}.{patch}" for minor in range(11, 15) for patch in range(10)]


def test_no_pin_rules_a_python_out():
    """Only an installed pin can say which Pythons it takes, and `make test` installs nearly all."""
    refused, checked = {}, 0
    for line in (ROOT / "constraints.txt").read_text().splitlines()[1:]:
        pin = Requirement(line)
        for package in metadata.distributions(name=pin.name):
            if package.version in pin.specifier:
                checked += 1
                allowed = SpecifierSet(package.metadata.get("Requires-Python", ""))
                for python in PYTHONS:
                    applies = not pin.marker or pin.marker.evaluate({"python_full_version": python})
                    if applies and python not in allowed:
                        refused[pin.name] = str(allowed)
    if not checked:
        pytest.skip("these packages were installed without constraints.txt")
    assert not refused
