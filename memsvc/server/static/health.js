import { get } from "./api.js";
import { count, fill, h, when } from "./dom.js";
import { meter, notices, tag, title } from "./parts.js";

const REFRESH_MS = 3000;
const LISTED = 50;

export async function health(_, { signal }) {
  let shown = await get("status");
  const body = h("div", report(shown));

  async function refresh() {
    if (signal.aborted) return;
    if (!document.hidden) {
      const state = await get("status").catch((error) => ({ ...shown, ready: false, degraded: [error.message] }));
      if (JSON.stringify(state) !== JSON.stringify(shown)) fill(body, report((shown = state)));
    }
    setTimeout(refresh, REFRESH_MS);
  }

  setTimeout(refresh, REFRESH_MS);
  return [title("Health", "Your files are the truth; the index can always be rebuilt from them."), body];
}

function report(state) {
  const embedded = Math.max(0, state.entries - state.pending_vectors);
  const facts = {
    Workspace: state.workspace, Model: state.model, Vectors: state.vector_backend,
    "Last flush": when(state.last_flush) || "None yet", "Waiting to be flushed": count(state.spooled, "conversation"),
  };
  const problems = (heading, items) => items.length > 0 && [h("h2", heading, " ", h("span.muted", items.length)),
    h("ul.card.plain", items.slice(0, LISTED).map((item) => h("li", h("code", item.path), h("p.muted", item.reason))))];
  return [
    notices(state.degraded),
    h(".card",
      h(".meta", h("span.name", `${count(state.entries, "entry", "entries")} in ${count(state.files, "file")}`),
        state.ready ? tag("up to date", "current") : tag("catching up", "conflict")),
      state.entries > 0 && h(".gauge", meter(embedded, state.entries, "Indexing"),
        h("span", `${Math.floor((100 * embedded) / state.entries)}% searchable by meaning`))),
    h("dl.card.facts", Object.entries(facts).map(([name, value]) => [h("dt", name), h("dd", value)])),
    problems("Skipped files", state.skipped),
    problems("Warnings", state.warnings),
    problems("Not indexed yet", state.stale.map((path) => ({ path, reason: "" }))),
  ];
}
