"""Where things lie in the checkout, so that a test's own place does not matter."""

from pathlib import Path

HELPERS = Path(__file__).resolve().parent
DATA = HELPERS.parent / "data"
ROOT = HELPERS.parents[1]
