import subprocess
from pathlib import Path


def test_the_plugin_keeps_to_the_declared_interface():
    command = ["node", "--test", Path(__file__).with_name("contract.test.mjs")]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
