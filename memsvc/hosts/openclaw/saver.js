// Hands each turn to memsvc's spool as it ends, since a compaction may come without its messages.

import { recentSessions } from "./recent.js";
import { turnSince } from "./turns.js";

const MAX_UNSENT_MESSAGES = 1_000;

export class Saver {
  #sessions;

  /** With a `noteTaker`, the server journals the turns and leaves their notes to it. */
  constructor(memsvc, warn, noteTaker) {
    this.#sessions = recentSessions("sessions", memsvc.workspace);
    this.memsvc = memsvc;
    this.warn = warn;
    this.noteTaker = noteTaker;
  }

  beginTurn(access) {
    this.#stateOf(access).running = { startedAt: Date.now(), access };
  }

  async endTurn({ messages, durationMs }, access) {
    const state = this.#stateOf(access);
    const startedAt = state.running?.startedAt ?? Date.now() - (durationMs ?? 0);
    state.running = undefined;
    if (access.saves) await this.#send("Stop", turnSince(startedAt, messages ?? [], access.isRoom), state, access);
  }

  /** Makes the session's spool due, with the part of a running turn that a compaction is about to drop. */
  async flush(name, { messages }, access) {
    if (!access.saves) return;
    const state = this.#stateOf(access);
    const { running } = state;
    const turn = running?.access.saves && messages ? turnSince(running.startedAt, messages, access.isRoom) : [];
    await this.#send(name, turn, state, access);
  }

  #stateOf({ key, session }) {
    const state = this.#sessions.get(key) ?? { session: key, unsent: [], queue: Promise.resolve() };
    // A compaction within a turn names the session only by its key.
    state.session = session ?? state.session;
    this.#sessions.set(key, state);
    return state;
  }

  #send(name, turn, state, { agent }) {
    const event = { hook_event_name: name, session_id: state.session, ...(this.noteTaker && { defer_notes: true }) };
    // In order, since OpenClaw does not wait for the end of a turn to be handled before it resets.
    state.queue = state.queue.then(async () => {
      const messages = [...state.unsent.splice(0), ...turn];
      if (name === "Stop" && !messages.length) return;
      try {
        await this.memsvc.hook(agent, messages.length ? { ...event, messages } : event);
        this.noteTaker?.expect(name, agent);
      } catch (error) {
        // Messages that memsvc cannot read would fail every later turn with them.
        const isUnreadable = /^(?:messages|stdin): /.test(error.message);
        state.unsent = isUnreadable ? [] : messages.slice(-MAX_UNSENT_MESSAGES);
        const outcome = isUnreadable ? "are dropped" : "are not saved yet, and go with the next event";
        this.warn(`${messages.length} messages ${outcome}: ${error.message}`);
      }
    });
    return state.queue;
  }
}
