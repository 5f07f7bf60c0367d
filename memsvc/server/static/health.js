import { asking, get, NoAnswer, post } from "./api.js";
import { count, fill, h, sentence, when } from "./dom.js";
import { action, connecting, meter, notices, tag, title, toast } from "./parts.js";

const REFRESH_MS = 3000;
// A suspended server takes the call and says nothing. It counts as stopped, but its answer is still awaited.
const SILENCE_MS = 4000;
const GIVE_UP_MS = 60_000;
const LISTED = 50;
const STOPPED = "The server does not answer. Start it with memsvc serve, and this page will carry on by itself.";
const MODEL = "language model"; // the path of its warning
const JOBS = {
  notes: "notes from conversations", edits: "edits to judge", conflicts: "pairs to compare", promotion: "promotions",
  proposals: "beliefs to look over", keys: "search keys for notes", exchange_keys: "search keys for conversations",
};
const total = (jobs) => Object.values(jobs).reduce((sum, size) => sum + size, 0);

export async function health(_, { signal }) {
  const body = h("div");
  let state, heard, shown, drawn;

  function draw(error) {
    const now = JSON.stringify([state, error?.message]);
    if (now !== shown) fill(body, error ? trouble(error, state, heard) : report(state));
    shown = now;
    drawn();
  }

  async function refresh() {
    if (signal.aborted) return;
    if (!document.hidden || !shown) {
      const silence = setTimeout(() => asking || draw(new NoAnswer()), SILENCE_MS);
      const answered = (answer) => (([state, heard] = [answer, new Date()]), draw());
      await get("status", {}, AbortSignal.timeout(GIVE_UP_MS)).then(answered, draw);
      clearTimeout(silence);
    }
    setTimeout(refresh, REFRESH_MS);
  }

  await new Promise((resolve) => ((drawn = resolve), refresh()));
  return [title("Health", "Your files are the truth; the index can always be rebuilt from them."), body];
}

function trouble(error, state, heard) {
  const isStopped = error instanceof NoAnswer;
  return [
    h("p.notice.bad", { role: "alert" },
      h("b", isStopped ? "Stopped. " : "Failed. "), isStopped ? STOPPED : error.message),
    state && [h("p.muted", `These figures are old. They are from ${heard.toLocaleString("en-GB")}.`),
      h(".old", report(state, tag("old", "conflict")))],
  ];
}

const isUsedUp = ({ path, reason }) => path === MODEL && reason.includes("llm_daily_calls");

function isFailing(state) {
  const hasWarning = state.warnings.some((one) => one.path === MODEL && !isUsedUp(one));
  return total(state.failing_jobs) + total(state.set_aside_jobs) > 0 || hasWarning;
}

function table(facts) {
  return h("dl.card.facts", Object.entries(facts).map(([name, value]) => [h("dt", name), h("dd", value)]));
}

function queue(state) {
  const jobs = (counts) => Object.entries(counts)
    .map(([name, size]) => h("div", `${sentence(JOBS[name] ?? name)}: ${size.toLocaleString("en")}`));
  const listed = (counts) => (total(counts) ? jobs(counts) : "Nothing");
  const unkeyed = [state.waiting_jobs, state.set_aside_jobs].flatMap((one) => [one.keys ?? 0, one.exchange_keys ?? 0]);
  const keyable = state.with_keys + state.without_keys + total(unkeyed);
  const again = action("button", "Try again now", async () => {
    const { degraded } = await post("notes/take");
    toast(degraded.length ? "It failed again." : "Done.", degraded.length > 0);
  });
  // The rest of a warning is advice for the command line.
  const cause = ({ reason }) => reason.replace(/; `memsvc notes take` tries it again|; to dismiss, delete [^)]*/g, "");
  return [
    h("h2", "The language model’s work"),
    state.warnings.filter((one) => one.path === MODEL).map((one) =>
      h(isUsedUp(one) ? "p.notice" : "p.notice.bad", sentence(cause(one)))),
    table({
      Waiting: listed(state.waiting_jobs), Failing: listed(state.failing_jobs), "Set aside": listed(state.set_aside_jobs),
      "Spent today": `${count(state.calls_today, "call")}, about ${count(state.tokens_today, "token")}`,
      ...(keyable && { "Search keys": [
        h(".gauge", meter(state.with_keys, keyable, "Search keys"),
          `${state.with_keys.toLocaleString("en")} of ${count(keyable, "passage")}`),
        state.without_keys > 0 && h("p.muted", h("code", "memsvc notes keys"), " shows the cost of the rest."),
      ] }),
    }),
    isFailing(state) && h(".actions", again),
  ];
}

function report(state, verdict) {
  const hasFailed = state.degraded.some((reason) => reason.startsWith("keyword search only"));
  const isWaiting = total(state.waiting_jobs) + state.waiting_turns + state.spooled > 0;
  verdict ??= hasFailed ? tag("model failed", "failed")
    : isFailing(state) ? tag("language model failing", "failed")
    : state.warnings.some(isUsedUp) ? tag("today’s calls used up", "conflict")
    : state.ready && !isWaiting ? tag("up to date", "current") : tag("catching up", "conflict");
  const embedded = Math.max(0, state.entries - state.pending_vectors);
  const facts = {
    Workspace: state.workspace, "Embedding model": [state.model, " ", hasFailed && tag("failed")],
    Vectors: state.vector_backend,
    "Notes last taken": when(state.last_flush) || (state.waiting_turns ? "Never" : "No conversation so far"),
    "Waiting for their notes": count(state.waiting_turns, "turn"),
    "Waiting to be saved": count(state.spooled, "conversation"),
  };
  const problems = (heading, items) => items.length > 0 && [h("h2", heading, " ", h("span.muted", items.length)),
    h("ul.card.plain", items.slice(0, LISTED).map((item) => h("li", h("code", item.path), h("p.muted", item.reason))))];
  return [
    notices(state.degraded),
    h(".card",
      h(".meta", h("span.name", `${count(state.entries, "entry", "entries")} in ${count(state.files, "file")}`), verdict),
      state.entries > 0 && h(".gauge", meter(embedded, state.entries, "Indexing"),
        h("span", `${Math.floor((100 * embedded) / state.entries)}% searchable by meaning`))),
    queue(state),
    h("h2", "Index and journal"), table(facts),
    problems("Skipped files", state.skipped),
    problems("Warnings", state.warnings.filter((one) => one.path !== MODEL)),
    problems("Not indexed yet", state.stale.map((path) => ({ path, reason: "" }))),
    state.ready && !state.entries && connecting(state.workspace),
  ];
}
