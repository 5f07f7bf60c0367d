"""Runs a command, and ends it when memsvc closes this program's input, even by being killed.

It runs as a script, without the package. The input is a line with a length, and then so many bytes for the command.
"""

import os
import signal
import subprocess
import sys
import threading


def main() -> int:
    given = sys.stdin.buffer.read(int(sys.stdin.buffer.readline()))
    try:
        child = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, start_new_session=True)
    except OSError as error:
        print(f"{sys.argv[1]} cannot be run: {error.strerror}", file=sys.stderr)
        return 127

    def end() -> None:
        try:
            child.kill() if sys.platform == "win32" else os.killpg(child.pid, signal.SIGKILL)
        except OSError:  # It has ended, and left nothing running.
            return

    def end_with_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        end()

    threading.Thread(target=end_with_input, daemon=True).start()
    child.communicate(given)
    end()
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


if __name__ == "__main__":
    sys.exit(main())
