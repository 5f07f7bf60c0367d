import { get, post } from "./api.js";
import { fill, h, link, when } from "./dom.js";
import { action, empty, meter, notices, place, tag, title, toast, words } from "./parts.js";

const SIGNS = { done: "✓", skipped: "–", pending: "", split: "" };
const REFRESH_MS = 2000;

export async function tasks({ name }, { signal, reload }) {
  const load = () => (name ? get(`tasks/${encodeURIComponent(name)}`)
    : Promise.all([get("tasks", { closed: true }), get("locks"), get("todos", { limit: 200 })]));
  const body = h("div");
  let shown;

  function draw(state) {
    const now = JSON.stringify(state);
    if (now !== shown) fill(body, name ? details(state) : overview(state, reload));
    shown = now;
  }

  async function refresh() {
    if (signal.aborted) return;
    // While the server is away the last state stays, and Health says why.
    if (!document.hidden) await load().then(draw, () => null);
    setTimeout(refresh, REFRESH_MS);
  }

  draw(await load());
  setTimeout(refresh, REFRESH_MS);
  return body;
}

function overview([listed, { locks }, todos], reload) {
  const ordered = locks.toReversed().toSorted((one, other) => (one.state === "done") - (other.state === "done"));
  return [
    title("Tasks", "Long work that goes on across sessions."),
    notices(listed.degraded),
    listed.tasks.length ? h("ul.cards", listed.tasks.map(summary))
      : empty("No tasks yet", "An agent plans one with memory_task_new. You can too: ",
        h("code", "memsvc task new NAME --step TEXT")),
    locks.length > 0 && [h("h2", "Locks"), h("ul.cards", ordered.slice(0, 100).map((lock) => lockCard(lock, reload)))],
    todos.total > 0 && [
      h("h2", "To-dos in your notes ",
        h("span.muted", todos.total > todos.items.length ? `${todos.items.length} of ${todos.total}` : todos.total)),
      h("ul.card.plain", todos.items.map((todo) => h("li", words(todo.text),
        h(".meta", place(todo.path, todo.line), h("span", todo.heading.replaceAll(" > ", " › "))))))],
  ];
}

function summary(task) {
  return h("li.card",
    h(".meta", h("a.name", { href: link("tasks", { name: task.name }) }, task.name), task.closed && tag("closed")),
    task.goal && words(task.goal),
    h(".gauge", meter(task.finished, task.total, "Progress"), h("span", `${task.finished} of ${task.total} steps`)),
    task.next && h("p.muted", `Next: ${task.next.text}`));
}

function lockCard(lock, reload) {
  const release = action("button.push", "Release", async () => {
    if (!confirm(`Release ${lock.name}? Its work may then run again.`)) return;
    try {
      await post(`locks/${encodeURIComponent(lock.name)}/release`, { run: lock.run, agent: "owner" });
      toast("Released.");
    } finally {
      await reload(); // After a refusal it shows who has the lock.
    }
  });
  return h("li.card", h(".meta", h("span.name", lock.name), tag(lock.state),
    h("span", [when(lock.started), lock.owner, lock.result].filter(Boolean).join(" · ")), release));
}

function findings(all) {
  return all.map((one) => [all.length > 1 && h(".meta", when(one.time)), words(one.text)]);
}

function details(task) {
  const parents = new Set(task.steps.map((step) => step.parent));
  const step = (one) => h(`li.${one.state}${one.parent ? ".part" : ""}`,
    h("span.sign", { role: "img", "aria-label": one.state }, SIGNS[one.state]),
    h("div", h(".meta", h("span.step", `${one.number}. ${one.text}`),
      one.number === task.next?.number && tag("next", "running"), one.verified && tag("verified"),
      one.state === "skipped" && tag("skipped"),
      one.state === "done" && !one.finding && !parents.has(one.number) &&
        tag("ticked by hand, no finding", "conflict")),
    findings(task.findings.filter((finding) => finding.step === one.number))));
  const record = (item, text, ...more) => h("li.card", words(text),
    more.filter(Boolean).map((line) => h("p.muted", line)),
    h(".meta", h("span", when(item.time)), h("a.push", { href: link("entry", { id: item.id }) }, "Story")));
  const section = (heading, cards) => cards.length > 0 && [h("h2", heading), h("ul.cards", cards)];
  return [
    title(task.name, task.goal),
    h(".meta", h("a", { href: "#tasks" }, "‹ All tasks"), task.closed && tag("closed"),
      task.constraints.map((text) => tag(text, "type"))),
    task.steps.length ? h("ol.card.steps", task.steps.map(step)) : empty("No steps", "Add checkboxes to its TODO.md."),
    section("Checkpoints", task.checkpoints.toReversed().map((one) =>
      record(one, one.verified, one.how && `How: ${one.how}`,
        one.steps.length && `Covers steps ${one.steps.join(", ")}`))),
    section("Decisions", task.decisions.toReversed().map((one) =>
      record(one, one.choice, one.reason && `Reason: ${one.reason}`,
        one.alternatives.length && `Instead of: ${one.alternatives.join("; ")}`))),
    section("Other findings", task.findings.filter((one) => !task.steps.some(({ number }) => number === one.step))
      .map((one) => record(one, one.text))),
    section("Learnings", task.learnings.map((text) => h("li.card", words(text)))),
  ];
}
