"""One life of an agent that knows nothing but what memsvc tells it.

scripted_agent.py URL WORK_LOG CALLS SERVER_PID: after CALLS calls it dies, or kills the server if a pid is given.
"""

import os
import re
import signal
import sys

from memsvc import Client, ServerError

url, work_log, calls, server_pid = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
memory = Client(url)


def log(line):
    with open(work_log, "a") as file:  # noqa: PTH123
        file.write(f"{line}\n")


def call(method, *arguments, **options):
    global calls
    calls -= 1
    if calls == 0:
        os.kill(server_pid or os.getpid(), signal.SIGKILL)
    return method(*arguments, **options, agent="mover")


def live():
    steps = [f"Move table {number}" for number in range(1, 16)]
    memory.tasks.new("move", goal="Move every table", steps=steps, agent="mover")
    text = memory.bootstrap(agent="mover", plan_mode=True).text
    print(text)
    for name in re.findall(r"- (step \d+): interrupted", text):
        log(f"interrupted {name}")
    while upcoming := re.search(r"Next: step (\d+)\. (.*)", text):
        number = int(upcoming[1])
        if call(memory.locks.acquire, f"step {number}", retry=f"step {number}: interrupted" in text).acquired:
            log(f"ran step {number}")
            call(memory.locks.finish, f"step {number}")
        if number % 4 == 0:
            call(memory.tasks.decide, "move", f"Copy table {number} in batches", f"table {number} locks when copied")
            log(f"decided {number}")
        call(memory.tasks.done, "move", number, f"{upcoming[2]} went well")
        log(f"finished step {number}")
        text = memory.bootstrap(agent="mover").text
    log("all done")


try:
    live()
except ServerError:
    sys.exit(3)
