"""How hard the fuzzers try: a few seeded examples, or with FUZZ_EXAMPLES that many random ones."""

import os

from hypothesis import HealthCheck, settings


def effort(quick, share=1):
    """`share` scales the long run down for a test whose examples are slow."""
    asked = int(os.environ.get("FUZZ_EXAMPLES", 0))
    return settings(
        max_examples=max(quick, int(asked * share)),
        derandomize=not asked,
        print_blob=True,
        suppress_health_check=list(HealthCheck),
    )
