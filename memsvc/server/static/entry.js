import { get, post } from "./api.js";
import { isJournal } from "./conversation.js";
import { count, fill, h, link, sentence, when } from "./dom.js";
import { action, isKept, notices, outdated, place, references, tag, title, toast, words } from "./parts.js";

const PINNED = /<!--\s*importance:\s*10\s*-->/;
// What the last change has to tell, which is too important for a toast. It is shown once, above the entry.
let afterword = null;

export async function entry({ id = "" }, { reload }) {
  const told = afterword;
  afterword = null;
  const story = await get(`why/${encodeURIComponent(id)}`).catch((error) => {
    if (!told) throw error;
  });
  if (!story) return [title("An entry’s story"), told];
  const panel = h("section");
  const goOn = (nextId, ...telling) => {
    afterword = h("section.afterword", { role: "alert" }, telling);
    if (nextId === id) return reload();
    location.hash = link("entry", { id: nextId });
  };
  const opener = (selector, label, content) => {
    const button = action(selector, label, async () => {
      const cancel = action("button", "Cancel", () => (fill(panel), button.focus()));
      fill(panel, await content(story, cancel, goOn)).querySelector("textarea, button").focus();
    });
    return button;
  };
  const isContract = story.path?.startsWith("contracts/");
  const isCurrent = story.state === "current";
  const mayPin = isCurrent && !isContract && !isJournal(story.path) && !["tool", "external"].includes(story.source);
  const isPinned = mayPin && PINNED.test((await get("get", { path: story.path, from: story.line, lines: 1 })).text);
  const pin = action("button", isPinned ? "Unpin" : "Pin", async () => {
    const pinned = await post("pin", { id, pinned: !isPinned, agent: "owner" });
    toast(isPinned ? "Unpinned." : `Pinned in ${pinned.path}. An agent sees it first when it wakes.`);
    await goOn(pinned.id);
  });
  const successor = !isCurrent &&
    story.changes.map((one) => /^replaced by (\w+)/.exec(one.detail)?.[1]).findLast(Boolean);
  return [
    title("An entry’s story"),
    told,
    h(".card.lead",
      story.path && h(".meta", place(story.path, story.line)),
      isKept(story.text) ? words(story.text) : h("p.muted", "Its words are no longer kept."),
      h(".meta", successor && story.state !== "forgotten" ? outdated(successor) : tag(story.state),
        isPinned && tag("pinned", "current"), story.source && tag(story.source), story.type && tag(story.type, "type"),
        h("span", `recalled ${count(story.recalls, "time")}`)),
      isContract ? h("p.muted", "This is a contract, which memsvc never changes. Edit its file.") : h(".actions",
        isCurrent && opener("button", "Correct…", correction), mayPin && pin,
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
    h(".meta", h("b", sentence(change.kind)), change.time && h("span", when(change.time)),
      h("span", detail), change.agent && h("span", `by ${change.agent}`)),
    isKept(change.text) && words(change.text));
}

function correction(story, cancel, goOn) {
  const lines = story.text.split("\n");
  // A list, a checkbox or code is edited with its marks, since they are part of what it says.
  const text = lines.length > 1 ? story.text : story.text.replace(/^(?:> )*(?:[-*+] (?!\[.\] ))?/, "");
  const input = h("textarea", { rows: Math.min(lines.length + 2, 20) }, text);
  const save = action("button.primary", "Save correction", async () => {
    if (input.value === text) throw new Error("Nothing was changed.");
    const result = await post("owner/correct", { id: story.id, text: input.value });
    if (result.status === "review") return toast(`It waits in Review: ${result.reason}`);
    if (result.status !== "saved") throw new Error(`Not saved: ${result.reason}`);
    // The history says what it replaced, and advice about `supersedes` is for agents.
    const warning = (result.reason ?? "").split("; ").filter((part) => !/^it replaces \w+$|supersedes$/.test(part));
    const conflicting = new Set(result.conflicts.map((note) => note.id));
    toast("Corrected.");
    await goOn(result.id, notices([warning.join("; ")].filter(Boolean)),
      references("It conflicts with", result.conflicts),
      references("Similar notes, which are unchanged", result.similar.filter((note) => !conflicting.has(note.id))));
  });
  return h(".card.stack", h("label", "What is true instead", input),
    h("p.muted", "The old wording leaves search, and stays in this history."), h(".actions", save, cancel));
}

async function forgetting(story, cancel, goOn) {
  const request = { id: story.id, agent: "owner" };
  const { removed, similar, remaining, preview } = await post("forget", { ...request, dry_run: true });
  const heading = h("h2");
  const list = h(".stack", { onchange: recount }, choices(removed, true), similar.length > 0
    && [h("h3", "These only look alike, and stay unless you tick them"), choices(similar, false)]);
  const ticked = () => [...list.querySelectorAll(":checked")].map((box) => box.value);
  function recount() {
    fill(heading, `This will be removed from ${count(ticked().length, "place")}`);
  }
  const confirm = action("button.danger.primary", "Forget for good", async () => {
    const isChanged = [...list.querySelectorAll("input")].some((box) => box.checked !== (box.name === "removed"));
    const only = isChanged ? ticked() : undefined;
    if (only?.length === 0) throw new Error("Tick at least one place.");
    // The server wants force above 20 places, which is given only if the preview showed as many.
    const result = await post("forget", { ...request, preview, only, force: removed.length + similar.length > 20 });
    toast(result.remaining.length ? "Forgotten, but not everywhere." : "Forgotten.");
    await goOn(story.id, remnants("The words are still in", result.remaining));
  });
  recount();
  return h(".card.warning", heading, list, remnants("It will remain in", remaining),
    h("p", removed.length > 1 && "Untick a place to keep it. ",
      "In a conversation, only the sentences that say it go. This cannot be undone."),
    h(".actions", cancel, confirm));
}

function choices(found, checked) {
  const places = new Map(found.map((one) => [`${one.path}:${one.line}`, []]));
  for (const one of found) places.get(`${one.path}:${one.line}`).push(one);
  return h("ul.plain.choices", [...places].map(([key, same]) => h("li",
    h("input", { type: "checkbox", checked, name: checked ? "removed" : "similar", value: key, "aria-label": key }),
    h("div", place(same[0].path, same[0].line), same.map((one) => words(one.text))))));
}

function remnants(heading, remaining) {
  return remaining.length > 0 && h(".related", h("h3", heading), h("ul.plain", remaining
    .map((one) => h("li", h("code", one.line ? `${one.path}:${one.line}` : one.path), ` ${sentence(one.reason)}`))));
}
