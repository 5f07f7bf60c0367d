// A gateway runs for months and not every session ends with an event, so state kept by session needs a bound.

const MAX_SESSIONS = 500;

export class RecentSessions extends Map {
  set(key, value) {
    this.delete(key);
    if (this.size >= MAX_SESSIONS) this.delete(this.keys().next().value);
    return super.set(key, value);
  }
}
