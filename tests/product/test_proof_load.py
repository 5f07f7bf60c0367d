"""Quick, seeded runs of the load proofs."""

import subprocess
import sys

import pytest
from folders import ROOT

PROOFS = ROOT / "scripts" / "proof"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("load.py --seconds 8", "Errors or losses: 0."), ("workspaces.py --workspaces 4", "Wrong answers: 0.")],
)
def test_nothing_fails_or_is_lost_under_load(command, verdict):
    script, *options = command.split()
    result = subprocess.run([sys.executable, PROOFS / script, *options], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert verdict in result.stdout
