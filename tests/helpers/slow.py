"""Which tests `scripts/test --quick` leaves out. A test that no rule here covers can carry `@pytest.mark.slow`."""

import inspect
import re
from functools import cache

# These load a real model, or start a server, a browser, PostgreSQL or another process.
FIXTURES = {
    "real_model",
    "reranker",
    "start_server",
    "served",
    "servers",
    "chromium",
    "cluster",
    "url",
    "hook",
    "command",
}
# Nearly every test in these does the same by its own means, or tries many generated inputs.
FILES = {
    "test_concurrent_writes",
    "test_continuity",
    "test_faults",
    "test_fuzzing",
    "test_host_models",
    "test_incremental_equals_rebuild",
    "test_limits",
    "test_mcp",
    "test_model_default",
    "test_model_st",
    "test_openapi",
    "test_openclaw_contract",
    "test_proof_kills",
    "test_proof_load",
}
_STARTS_PYTHON = re.compile(r"workspace\.run\(|sys\.executable|\bServer\(")


def is_quick_run(config):
    return config.option.markexpr == "not slow"


def is_slow(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return (
        item.path.stem in FILES
        or not FIXTURES.isdisjoint(set(item.fixturenames) - set(parameters))
        or parameters.get("backend") == "pgvector"
        or parameters.get("seed", 0) != 0  # Of a test that is repeated with several seeds, the first run is quick.
        or _starts_python(item.function)
    )


@cache
def _starts_python(test):
    return bool(_STARTS_PYTHON.search(inspect.getsource(test)))
