import { asking, get, NoAnswer } from "./api.js";
import { count, fill, h, when } from "./dom.js";
import { connecting, meter, notices, tag, title } from "./parts.js";

const REFRESH_MS = 3000;
// A suspended server takes the call and says nothing. It counts as stopped, but its answer is still awaited.
const SILENCE_MS = 4000;
const GIVE_UP_MS = 60_000;
const LISTED = 50;
const STOPPED = "The server does not answer. Start it with memsvc serve, and this page will carry on by itself.";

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

function report(state, verdict) {
  const hasFailed = state.degraded.some((reason) => reason.startsWith("keyword search only"));
  verdict ??= hasFailed ? tag("model failed", "failed")
    : state.ready ? tag("up to date", "current") : tag("catching up", "conflict");
  const embedded = Math.max(0, state.entries - state.pending_vectors);
  const facts = {
    Workspace: state.workspace, Model: [state.model, " ", hasFailed && tag("failed")],
    Vectors: state.vector_backend,
    "Last flush": when(state.last_flush) || "None yet", "Waiting to be flushed": count(state.spooled, "conversation"),
  };
  const problems = (heading, items) => items.length > 0 && [h("h2", heading, " ", h("span.muted", items.length)),
    h("ul.card.plain", items.slice(0, LISTED).map((item) => h("li", h("code", item.path), h("p.muted", item.reason))))];
  return [
    notices(state.degraded),
    h(".card",
      h(".meta", h("span.name", `${count(state.entries, "entry", "entries")} in ${count(state.files, "file")}`), verdict),
      state.entries > 0 && h(".gauge", meter(embedded, state.entries, "Indexing"),
        h("span", `${Math.floor((100 * embedded) / state.entries)}% searchable by meaning`))),
    h("dl.card.facts", Object.entries(facts).map(([name, value]) => [h("dt", name), h("dd", value)])),
    problems("Skipped files", state.skipped),
    problems("Warnings", state.warnings),
    problems("Not indexed yet", state.stale.map((path) => ({ path, reason: "" }))),
    state.ready && !state.entries && connecting(state.workspace),
  ];
}
