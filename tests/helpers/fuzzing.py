"""How many examples a property test tries."""

import os

from hypothesis import HealthCheck, settings

USUAL_EXAMPLES = 60


def examples(count):
    """For a test that wants another number than the usual one. A quick run scales it down as it does that one."""
    return settings(max_examples=count * settings().max_examples // USUAL_EXAMPLES)


def effort(quick, share=1):
    """For a fuzzer: a few seeded examples, or with FUZZ_EXAMPLES that many random ones.

    `share` scales the long run down for a test whose examples are slow.
    """
    asked = int(os.environ.get("FUZZ_EXAMPLES", 0))
    return settings(
        max_examples=max(quick, int(asked * share)),
        derandomize=not asked,
        print_blob=True,
        suppress_health_check=list(HealthCheck),
    )
