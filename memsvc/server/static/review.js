import { get, post } from "./api.js";
import { count, h, link, longDay, sentence, when } from "./dom.js";
import { action, empty, notices, place, references, tag, title, toast, words } from "./parts.js";

const LISTED = 30;
const OUTCOMES = { duplicate: "Nothing new was saved", review: "It waits for you above", rejected: "Not saved" };
// Where the last decision was written, shown once.
let written = null;

export async function review(_, { reload }) {
  const told = written;
  written = null;
  const [queue, dream, checked] = await Promise.all([get("review"), post("dream"), get("check")]);
  const pairs = checked.concerns.filter((concern) => concern.other);
  const listed = [queue.items, dream.candidates, pairs, pairs.map((concern) => concern.other)]
    .flatMap((items) => items.slice(0, LISTED).map((item) => item.id));
  const { details } = await post("owner/details", { ids: listed });
  const decide = (selector, label, route, body, said) => action(selector, label, async () => {
    try {
      const result = await post(route, body);
      const outcome = !route.endsWith("reject") && OUTCOMES[result?.status];
      toast(outcome ? `${outcome}: ${result.reason}` : said, outcome === OUTCOMES.rejected);
      if (result?.status === "saved") {
        written = h("p.written", { role: "status" }, "Saved in ", place(result.path), ". ",
          h("a", { href: link("entry", { id: result.id }) }, "See its story"));
      }
    } finally {
      await reload(); // After a refusal too, since that mostly means that the list is out of date.
    }
  });
  const waiting = (item) => {
    const old = item.conflicts.filter((note) => note.id === details[item.id]?.replaces);
    const sender = [item.agent && `sent by ${item.agent}`, item.session && `in the conversation ${item.session}`];
    return h("li.card", words(item.text),
      h(".meta", tag(item.source), h("span", sentence(sender.filter(Boolean).join(" ") || "sender not named")),
        h("span", when(item.time))),
      item.diff ? diff(item.diff) : [references("It would replace", old),
        references("It conflicts with", item.conflicts.filter((note) => !old.includes(note)))],
      h("p.muted", `Why it waits: ${item.reason}`), destination("Accepting", details[item.id]),
      h(".actions", decide("button.primary", "Accept", `review/${item.id}/accept`, { agent: "owner" }, "Accepted."),
        decide("button", "Reject", `review/${item.id}/reject`, { agent: "owner" }, "Rejected.")));
  };
  const candidate = (item) => h("li.card", h(".meta", place(item.path, item.line)), words(item.text),
    h(".meta", item.eligible && tag("ready", "current"), h("span", item.reason)),
    destination("Promoting", details[item.id]),
    h(".actions",
      decide(item.eligible ? "button.primary" : "button", "Promote", "owner/promote", { id: item.id }, "Promoted."),
      decide("button", "Leave in the log", "owner/decline", { id: item.id }, "It will not be offered again.")));
  const pair = (concern) => {
    const side = (one, other) => h("div", h(".meta", place(one.path, one.line)), words(one.text),
      provenance(details[one.id]),
      !other.path.startsWith("contracts/") && h(".actions",
        decide("button", "Keep this one", "owner/settle", { keep: one.id, drop: other.id }, "The other is retired.")));
    return h("li.card", h(".meta", tag(concern.kind), concern.detail.includes("language model") && "in the language model’s judgement"),
      h(".pair", side(concern.other, concern), side(concern, concern.other)),
      h(".actions", decide("button.quiet", "Keep both",
        "owner/dismiss", { first: concern.id, second: concern.other.id }, "Both stay.")));
  };
  const other = (concern) => h("li.card", h(".meta", tag(concern.kind, "conflict"), place(concern.path, concern.line)),
    h("p", `It ${concern.detail}.`), concern.kind === "merge" && h("pre", concern.text));
  const sections = [
    section("Waiting for you", queue.items, waiting),
    section("Conflicts and duplicates", pairs, pair),
    section("Candidates for MEMORY.md", dream.candidates, candidate),
    section("To mend by hand", checked.concerns.filter((concern) => !concern.other), other),
  ].filter(Boolean);
  return [title("Review", "What memsvc will not decide on its own."), told,
    notices([...new Set([...checked.degraded, ...dream.degraded])]),
    sections.length ? sections : empty("Nothing needs you",
      "Doubtful statements, conflicts and log lines that keep being recalled will appear here.")];
}

function destination(verb, detail) {
  return detail?.destination && h("p.muted.destination", `${verb} it changes `, place(detail.destination),
    detail.is_full && ", because MEMORY.md is full", ".", detail.moved.length > 0 && [
      ` To make room, ${count(detail.moved.length, "older line")} will move to `, place(detail.moved_to), ": ",
      detail.moved.map((text) => `“${text}”`).join(", ")]);
}

function provenance(detail) {
  const author = detail?.agent ?? (detail?.source === "owner" && "owner");
  return detail && h(".meta", tag(detail.source),
    h("span", detail.date ? longDay(detail.date, { dateStyle: "medium" }) : "no date"),
    h("span", author ? `by ${author === "owner" ? "you" : author}` : "author not named"));
}

function diff(text) {
  const lines = text.trimEnd().split("\n");
  const hunks = lines.slice(Math.max(0, lines.findIndex((line) => line.startsWith("@@"))));
  return h("pre.diff", hunks.map((line) => h({ "+": "ins", "-": "del" }[line[0]] ?? "span.muted", line)));
}

function section(heading, items, card) {
  return items.length > 0 && h("section", { "aria-label": heading },
    h("h2", heading, " ", h("span.muted", items.length > LISTED ? `${LISTED} of ${items.length}` : items.length)),
    h("ul.cards", items.slice(0, LISTED).map(card)));
}
