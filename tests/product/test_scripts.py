"""The benchmarks and the fitting scripts are seldom run, and use private names that may move."""

import runpy

import pytest
from folders import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", sorted([*ROOT.glob("scripts/bench/*.py"), *ROOT.glob("scripts/fit/*.py")]), ids=lambda script: script.name
)
def test_a_script_loads(script, monkeypatch):
    monkeypatch.syspath_prepend(script.parent)
    runpy.run_path(str(script))
