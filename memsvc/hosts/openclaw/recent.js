// A gateway runs for months and not every session ends with an event, so state kept by session needs a bound.

const MAX_SESSIONS = 500;

class RecentSessions extends Map {
  set(key, value) {
    this.delete(key);
    if (this.size >= MAX_SESSIONS) this.delete(this.keys().next().value);
    return super.set(key, value);
  }
}

/** One for the whole process, since a turn and a reset may reach different copies of the plugin. */
export function recentSessions(purpose, workspace) {
  return (globalThis[Symbol.for(`memsvc ${purpose} ${workspace}`)] ??= new RecentSessions());
}
