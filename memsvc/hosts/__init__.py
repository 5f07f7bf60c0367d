"""What agent hosts call: hooks, and the OpenClaw plugin."""
