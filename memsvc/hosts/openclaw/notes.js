// Has OpenClaw's own model write the notes of saved turns and do memsvc's other jobs, in the background and one call at a time.

import { recentSessions } from "./recent.js";

const TICK_MS = 2_000;
const CALL_MS = 120_000;
// The server journals a flush soon after the hook, later if it has to start, and a turn's end after ten quiet minutes.
const AFTER_FLUSH_MS = [4_000, 20_000, 90_000];
const AFTER_TURN_MS = 630_000;
// For whatever came too late for those. After a failure, the pause doubles from the first to this.
const LONGEST_PAUSE_MS = 3_600_000;
const FIRST_PAUSE_MS = 300_000;
const SYSTEM_PROMPT = "You write notes for a memory service. Reply only with what is asked for.";
const NO_ISOLATED_MODE = ["LLM_ISOLATED_UNSUPPORTED", "LLM_RUNTIME_UNAVAILABLE"];

export class NoteTaker {
  #state;
  #timer;
  #stopping;

  constructor(memsvc, api, warn) {
    // Shared, since OpenClaw registers a plugin more than once and starts only one of its services.
    const states = recentSessions("notes", memsvc.workspace);
    this.#state = states.get("all") ?? { due: [], pause: 0, notBefore: 0, isBusy: false };
    states.set("all", this.#state);
    this.memsvc = memsvc;
    this.api = api;
    this.warn = warn;
  }

  start() {
    this.stop();
    this.#stopping = new AbortController();
    this.#state.due.push(Date.now() + AFTER_FLUSH_MS.at(-1));
    this.#timer = setInterval(() => this.tick(), TICK_MS);
    this.#timer.unref?.();
  }

  stop() {
    clearInterval(this.#timer);
    this.#stopping?.abort();
  }

  /** Says that the hook of this event has spooled something. */
  expect(name, agent) {
    this.#state.agent = agent;
    const delays = name === "Stop" ? [AFTER_TURN_MS] : AFTER_FLUSH_MS;
    this.#state.due.push(...delays.map((delay) => Date.now() + delay));
  }

  async tick() {
    const [state, now, stopping] = [this.#state, Date.now(), this.#stopping.signal];
    state.agent ??= this.api.pluginConfig.agents?.[0];
    // Only the model of an agent that shares this memory may read it, so without a list a turn has to name one.
    if (!state.agent || state.isBusy || now < state.notBefore || !state.due.some((time) => time <= now)) return;
    state.isBusy = true;
    state.due = state.due.filter((time) => time > now);
    try {
      const refused = new Map();
      while (!stopping.aborted && (await this.#takeOne(stopping, refused)));
      if (refused.size) throw refused.values().next().value;
      state.pause = 0;
    } catch (error) {
      if (stopping.aborted) return;
      state.pause = Math.min(2 * state.pause || FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
      state.due.push((state.notBefore = Date.now() + state.pause));
      this.warn(`notes are not written yet, and are tried again in ${state.pause / 60_000} minutes: ${error.message}`);
    } finally {
      if (!state.due.length) state.due.push(Date.now() + LONGEST_PAUSE_MS);
      state.isBusy = false;
    }
  }

  /** `refused` has the errors of this round's bad replies. memsvc puts such a prompt last, so the others go on. */
  async #takeOne(stopping, refused) {
    const { id, prompt } = JSON.parse(await this.memsvc.notes(["prompt", "--json", "--host=openclaw"]));
    if (!id || refused.has(id)) return false;
    let reply;
    try {
      reply = await withinLimit(stopping, (signal) => this.#complete(prompt, signal));
    } catch (error) {
      // The model's failure is the one to report, even if recording it fails too.
      if (!stopping.aborted) await this.memsvc.notes(["save", "--failed", "--", id], error.message).catch(() => {});
      throw error;
    }
    await this.memsvc.notes(["save", "--json", "--", id], reply).catch((error) => refused.set(id, error));
    return true;
  }

  async #complete(prompt, signal) {
    const messages = [{ role: "user", content: prompt }];
    const agentId = this.#state.agent;
    const request = { agentId, messages, systemPrompt: SYSTEM_PROMPT, purpose: "memsvc.notes", signal };
    try {
      // Only this mode can use a login that belongs to a CLI or a harness. Neither mode offers tools.
      const execution = { mode: "isolated-agent-runtime", timeoutMs: CALL_MS };
      return (await this.api.runtime.llm.complete({ ...request, execution })).text;
    } catch (error) {
      if (!NO_ISOLATED_MODE.includes(error.code)) throw error;
      return (await this.api.runtime.llm.complete(request)).text;
    }
  }
}

/** Ends on time even if the call ignores its signal. */
function withinLimit(stopping, call) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Error(`the model took over ${CALL_MS / 1000} s`)), CALL_MS);
  const stop = () => limit.abort();
  stopping.addEventListener("abort", stop);
  return new Promise((resolve, reject) => {
    limit.signal.addEventListener("abort", () => reject(limit.signal.reason));
    if (stopping.aborted) stop();
    else call(limit.signal).then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    stopping.removeEventListener("abort", stop);
  });
}
