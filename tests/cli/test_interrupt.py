import subprocess
import sys

import pytest

INTERRUPTED = """
import signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == {!r} and signal.raise_signal(signal.SIGINT))
from memsvc.cli import main
main()
"""


@pytest.mark.parametrize("module", ["typer", "memsvc.config", "numpy"])
def test_ctrl_c_while_a_command_loads_prints_no_traceback(workspace, module):
    command = [sys.executable, "-c", INTERRUPTED.format(module), "status", "--workspace", workspace.root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (130, False)
