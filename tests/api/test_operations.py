"""An operation is declared once, and everything else follows from that."""

import pytest

from memsvc import ForbiddenError
from memsvc.api.declaration import OPERATIONS, Caller
from memsvc.core.memory import run_operation

every_operation = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.name)


@every_operation
def test_a_caller_that_may_only_read_is_refused_every_write(memory, operation):
    switches = {True: [{}], False: []}.get(operation.writes)
    for given in [{name: "x"} for name in operation.writes] if switches is None else switches:
        with pytest.raises(ForbiddenError):
            run_operation(memory, Caller(may_write=False), operation, given)
    assert operation.writes or operation.route.startswith(
        ("GET ", "POST /search", "POST /context", "POST /owner/entries", "POST /owner/details")
    )
