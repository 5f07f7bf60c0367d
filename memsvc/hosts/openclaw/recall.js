// What goes into a prompt: how to use the tools, the session's bootstrap, and the memory that bears on this turn.

import { recentSessions } from "./recent.js";
import { spokenText } from "./turns.js";

// Long enough for a provider's prompt cache to pay, short enough that a corrected or forgotten note soon leaves.
const BOOTSTRAP_MS = 15 * 60_000;

export function guidance(availableTools, { refusal }) {
  if (refusal) return [];
  const lines = Object.entries({
    memory_search: "Call memory_search before you answer about earlier work, decisions, people, dates or preferences.",
    memory_get: "Call memory_get to read the lines around a hit.",
    memory_remember: "Call memory_remember when asked to remember something, or when you learn something lasting.",
  }).flatMap(([tool, line]) => (availableTools.has(tool) ? [line] : []));
  return lines.length ? ["## Memory", ...lines, ""] : [];
}

export class Recall {
  #bootstraps;

  constructor(memsvc, warn) {
    this.#bootstraps = recentSessions("bootstraps", memsvc.workspace);
    this.memsvc = memsvc;
    this.warn = warn;
  }

  startOver({ key }) {
    this.#bootstraps.delete(key);
  }

  async beforePrompt(event, { agent, key, session = key }) {
    const ask = (name, fields) => this.memsvc.hook(agent, { hook_event_name: name, session_id: session, ...fields });
    let bootstrap = this.#bootstraps.get(key);
    let prependContext;
    try {
      if (bootstrap?.session !== session || Date.now() > bootstrap.until) {
        bootstrap = { session, text: await ask("SessionStart"), until: Date.now() + BOOTSTRAP_MS };
        this.#bootstraps.set(key, bootstrap);
      }
      const prompt = spokenText(event.currentUserMessage ?? event.prompt);
      prependContext = await ask("UserPromptSubmit", { prompt });
    } catch (error) {
      this.warn(`no memory for this prompt: ${error.message}`);
      prependContext =
        `<memsvc-memory>\nMemory is unavailable for this turn: ${error.message}. ` +
        "Go on without it, and say so if the answer depends on it.\n</memsvc-memory>";
    }
    // OpenClaw keeps neither in the transcript, so the bootstrap is given again on every turn.
    return { prependContext: prependContext || undefined, appendSystemContext: bootstrap?.text || undefined };
  }
}
