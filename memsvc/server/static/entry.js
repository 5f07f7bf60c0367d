import { get, post } from "./api.js";
import { count, fill, h, link, when } from "./dom.js";
import { action, place, tag, title, toast, words } from "./parts.js";

const LISTED = 50;
// Forgetting leaves this in the journal in place of the words.
const isKept = (text) => Boolean(text) && text !== "[forgotten]";

export async function entry({ id = "" }, { reload }) {
  const story = await get(`why/${encodeURIComponent(id)}`);
  const panel = h("section");
  const opener = (selector, label, content) => {
    const button = action(selector, label, async () => {
      const cancel = action("button", "Cancel", () => (fill(panel), button.focus()));
      fill(panel, await content(story, cancel, reload)).querySelector("textarea, button").focus();
    });
    return button;
  };
  const isContract = story.path?.startsWith("contracts/");
  return [
    title("An entry’s story"),
    h(".card.lead",
      story.path && h(".meta", place(story.path, story.line)),
      isKept(story.text) ? words(story.text) : h("p.muted", "Its words are no longer kept."),
      h(".meta", tag(story.state), story.source && tag(story.source), story.type && tag(story.type, "type"),
        h("span", `recalled ${count(story.recalls, "time")}`)),
      isContract ? h("p.muted", "This is a contract, which memsvc never changes. Edit its file.") : h(".actions",
        story.state === "current" && opener("button", "Correct…", correction),
        story.state !== "forgotten" && opener("button.danger", "Forget…", forgetting))),
    panel,
    h("h2", "History"),
    story.origins.length + story.changes.length
      ? h("ol.history", story.origins.toReversed().map(originItem), story.changes.map(changeItem))
      : h("p.muted", "memsvc did not write this entry, and has not changed it."),
  ];
}

function originItem(origin) {
  return h("li",
    h(".meta", h("b", origin.role ? `Original words (${origin.role})` : "From the log"), h("span", when(origin.time)),
      place(origin.path, origin.line)),
    words(origin.text));
}

function changeItem(change) {
  const detail = change.detail.split(/\b([\da-f]{10,12})\b/)
    .map((piece, odd) => (odd % 2 ? h("a", { href: link("entry", { id: piece }) }, piece) : piece));
  return h("li",
    h(".meta", h("b", change.kind[0].toUpperCase() + change.kind.slice(1)), change.time && h("span", when(change.time)),
      h("span", detail), change.agent && h("span", `by ${change.agent}`)),
    isKept(change.text) && words(change.text));
}

function correction(story, cancel) {
  const input = h("textarea", { rows: 3, maxlength: 2000 }, story.text.replace(/^[-*+] /, ""));
  const save = action("button.primary", "Save correction", async () => {
    const type = story.type === "log" ? "fact" : story.type;
    const result = await post("remember",
      { text: input.value, type, source: "user", supersedes: story.id, agent: "owner" });
    if (result.status === "review") return toast(`It waits in Review: ${result.reason}`);
    if (result.status !== "saved") throw new Error(`Not saved: ${result.reason}`);
    toast("Corrected.");
    location.hash = link("entry", { id: result.id });
  });
  return h(".card.stack", h("label", "What is true instead", input),
    h("p.muted", "The old wording leaves search, and stays in this history."), h(".actions", save, cancel));
}

async function forgetting(story, cancel, reload) {
  const request = { id: story.id, agent: "owner" };
  const preview = await post("forget", { ...request, dry_run: true });
  const confirm = action("button.danger.primary", "Forget for good", async () => {
    // The server wants force above 20 places, which is given only if the preview showed as many.
    const result = await post("forget", { ...request, force: preview.removed.length > 20 });
    const left = result.remaining.map((one) => one.path).join(", ");
    toast(left ? `Forgotten, but still in ${left}` : "Forgotten.");
    reload();
  });
  return h(".card.warning",
    h("h2", `This will be removed from ${count(preview.removed.length, "place")}`),
    h("ul.plain", preview.removed.slice(0, LISTED)
      .map((one) => h("li", place(one.path, one.line), words(one.text.slice(0, 400))))),
    preview.removed.length > LISTED && h("p.muted", `And ${preview.removed.length - LISTED} more.`),
    preview.remaining.length > 0 && [h("h3", "It will remain in"),
      h("ul.plain", preview.remaining.slice(0, LISTED).map((one) => h("li", h("code", one.path), ` ${one.reason}`)))],
    h("p", "In a conversation, only the sentences that say it go. This cannot be undone."),
    h(".actions", cancel, confirm));
}
