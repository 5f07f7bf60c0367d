import { get, post } from "./api.js";
import { h, when } from "./dom.js";
import { action, empty, place, tag, title, toast, words } from "./parts.js";

const LISTED = 30;

export async function review(_, { reload }) {
  const [queue, dream, checked] = await Promise.all([get("review"), post("dream"), get("check")]);
  const replaced = new Map(await Promise.all(queue.items.slice(0, LISTED).filter((item) => item.supersedes)
    .map(async (item) => [item.id, await get(`why/${encodeURIComponent(item.supersedes)}`).catch(() => null)])));
  const decide = (selector, label, route, body, said) => action(selector, label, async () => {
    const result = await post(route, body);
    const isRefused = result?.status && result.status !== "saved" && !route.endsWith("reject");
    toast(isRefused ? `Not saved: ${result.reason}` : said, isRefused);
    await reload();
  });
  const waiting = (item) => h("li.card", words(item.text),
    h(".meta", tag(item.source), h("span", when(item.time)),
      h("span", item.durable ? "for MEMORY.md" : "for the daily log")),
    replaced.get(item.id)?.text && [h("p.muted", "It would replace:"), words(replaced.get(item.id).text)],
    h("p.muted", `Why it waits: ${item.reason}`),
    h(".actions", decide("button.primary", "Accept", `review/${item.id}/accept`, { agent: "owner" }, "Accepted."),
      decide("button", "Reject", `review/${item.id}/reject`, { agent: "owner" }, "Rejected.")));
  const candidate = (item) => h("li.card", h(".meta", place(item.path, item.line)), words(item.text),
    h(".meta", item.eligible && tag("ready", "current"), h("span", item.reason)),
    h(".actions",
      decide(item.eligible ? "button.primary" : "button", "Promote", "owner/promote", { id: item.id }, "Promoted."),
      decide("button", "Leave in the log", "owner/decline", { id: item.id }, "It will not be offered again.")));
  const pair = (concern) => {
    const side = (one, other) => h("div", h(".meta", place(one.path, one.line)), words(one.text),
      !other.path.startsWith("contracts/") && h(".actions",
        decide("button", "Keep this one", "owner/settle", { keep: one.id, drop: other.id }, "The other is retired.")));
    return h("li.card", h(".meta", tag(concern.kind)),
      h(".pair", side(concern.other, concern), side(concern, concern.other)),
      h(".actions", decide("button.quiet", "Keep both",
        "owner/dismiss", { first: concern.id, second: concern.other.id }, "Both stay.")));
  };
  const other = (concern) => h("li.card", h(".meta", tag(concern.kind, "conflict"), place(concern.path, concern.line)),
    h("p", `It ${concern.detail}.`));
  const sections = [
    section("Waiting for you", queue.items, waiting),
    section("Conflicts and duplicates", checked.concerns.filter((concern) => concern.other), pair),
    section("Candidates for MEMORY.md", dream.candidates, candidate),
    section("To mend by hand", checked.concerns.filter((concern) => !concern.other), other),
  ].filter(Boolean);
  return [title("Review", "What memsvc will not decide on its own."), sections.length ? sections
    : empty("Nothing needs you",
      "Doubtful statements, conflicts and log lines that keep being recalled will appear here.")];
}

function section(heading, items, card) {
  return items.length > 0 && h("section", { "aria-label": heading },
    h("h2", heading, " ", h("span.muted", items.length > LISTED ? `${LISTED} of ${items.length}` : items.length)),
    h("ul.cards", items.slice(0, LISTED).map(card)));
}
