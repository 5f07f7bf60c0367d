import os

# These need Node and OpenClaw, which scripts/test-openclaw installs.
collect_ignore_glob = [] if os.environ.get("OPENCLAW_BIN") else ["test_*.py"]
