// Runs the memsvc command. What a person or a model wrote goes only on stdin, after "--" or after a flag's "=".

import { execFile } from "node:child_process";

// Two hook calls must fit in OpenClaw's 15 s for a prompt hook, and a tool in its 30 s.
const HOOK_MS = 6_000;
const TOOL_MS = 28_000;
const NOTES_MS = 120_000;
const MAX_OUTPUT_BYTES = 64 << 20;

export function memsvcCommand({ command, workspace } = {}) {
  function run(verb, args, { input = "", timeout, signal }) {
    return new Promise((resolve, reject) => {
      const [program, ...fixed] = command;
      const options = { timeout, signal, killSignal: "SIGKILL", maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
      // The gateway's folder may hold modules that `python -m` would import.
      options.env = { ...process.env, PYTHONSAFEPATH: "1" };
      const argv = [...fixed, ...[verb].flat(), "--workspace", workspace, ...args];
      const child = execFile(program, argv, options, (error, stdout, stderr) =>
        error ? reject(failure(error, stdout, stderr, timeout)) : resolve({ stdout, stderr }),
      );
      child.stdin?.on("error", () => {}); // A child that exits without reading is reported by its status.
      child.stdin?.end(input);
    });
  }

  return {
    workspace,

    /** The JSON reply of `search`, `get` or `remember`. */
    async ask(verb, options, text, signal) {
      const flags = Object.entries(options)
        .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
        .filter(([, value]) => value !== undefined && value !== false)
        .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
      try {
        const { stdout } = await run(verb, ["--json", ...flags, "--", text], { timeout: TOOL_MS, signal });
        return JSON.parse(stdout);
      } catch (error) {
        // A statement that the gate rejects is an answer, though the exit status is 1.
        if (error.status === 1 && error.stdout.startsWith("{")) return JSON.parse(error.stdout);
        throw error;
      }
    },

    /** The output of `notes prompt` or `notes save`. */
    async notes([action, ...args], input) {
      return (await run(["notes", action], args, { input, timeout: NOTES_MS })).stdout;
    },

    /** The text to inject for an event, which may be empty. */
    async hook(agent, event) {
      const input = JSON.stringify(event);
      const args = ["--host", "openclaw", "--agent", agent];
      const { stdout, stderr } = await run("hook", args, { input, timeout: HOOK_MS });
      if (stdout.trim()) return JSON.parse(stdout).hookSpecificOutput?.additionalContext ?? "";
      // The hook exits with 0 even when it fails.
      const problem = /^memsvc hook[^:\n]*: (.{1,500})/m.exec(stderr);
      if (problem) throw new Error(problem[1]);
      return "";
    },
  };
}

function failure(error, stdout, stderr, timeout) {
  // Node's own message repeats the command line, and so the user's text.
  let reason = stderr.trim().split("\n").at(-1).replace(/^memsvc: /, "").slice(0, 500);
  if (typeof error.code === "string") reason = `the memsvc command could not run (${error.code})`;
  else if (error.killed) reason = `memsvc did not answer within ${timeout / 1000} s`;
  reason ||= `memsvc ended with ${error.signal ?? `status ${error.code}`}`;
  return Object.assign(new Error(reason), { status: error.code, stdout });
}
