import { get, post } from "./api.js";
import { isJournal } from "./conversation.js";
import { count, fill, h, link, sentence, when } from "./dom.js";
import { forgetting } from "./forgetting.js";
import { action, empty, isKept, notices, outdated, place, references, tag, title, toast, words } from "./parts.js";

const CHANGED = "This entry has changed since the page showed it, so nothing was done. This is how it stands now.";
// What the last change has to tell, which is too important for a toast. It is shown once, above the entry.
let afterword = null;

const storyOf = (id) => get(`why/${encodeURIComponent(id)}`).catch((error) => {
  if (error.kind !== "NotFoundError") throw error;
});

export async function entry({ id = "" }, { reload }) {
  const told = afterword;
  afterword = null;
  const story = await storyOf(id);
  if (!story) {
    return [title("An entry’s story"), told, empty("This entry is not in the memory now",
      "Its line may have been edited or removed. ", h("a", { href: "#search" }, "Search for its words"))];
  }
  const panel = h("section");
  const goOn = (nextId, ...telling) => {
    afterword = h("section.afterword", { role: "alert" }, telling);
    if (nextId === id) return reload();
    location.hash = link("entry", { id: nextId });
  };
  /** A tab may have been open for days. What the owner had typed is handed back. */
  const ifUnchanged = (work) => async () => {
    const now = await storyOf(id);
    if (now && ["state", "text", "path", "pinned"].every((field) => now[field] === story[field])) return work();
    const typed = [...panel.querySelectorAll("textarea")].filter((box) => box.value !== box.defaultValue);
    await goOn(now?.successor ?? id, notices([CHANGED, ...typed.map((box) => `You had written: ${box.value}`)]),
      !now && h("p", "It stood at ", place(story.path, story.line)));
  };
  const opener = (selector, label, open) => {
    const button = action(selector, label,
      ifUnchanged(() => open(action("button", "Cancel", () => (fill(panel), button.focus())))));
    return button;
  };
  const correct = (cancel) => fill(panel, correction(story, cancel, goOn, ifUnchanged)).querySelector("textarea").focus();
  const forget = (cancel) => forgetting(panel, { id }, cancel, (remains) => goOn(id, remains));
  const isContract = story.path?.startsWith("contracts/");
  const isCurrent = story.state === "current";
  const mayPin = isCurrent && !isContract && !isJournal(story.path) && !["tool", "external"].includes(story.source);
  const pin = action("button", story.pinned ? "Unpin" : "Pin", ifUnchanged(async () => {
    const belief = await post("pin", { id, pinned: !story.pinned, agent: "owner" });
    toast(story.pinned ? `Unpinned. It stays in ${belief.path}.`
      : `Pinned in ${belief.path}. An agent sees it first when it wakes.`);
    // A belief that said the same already has taken the pin, and has a story of its own.
    await goOn((await storyOf(id))?.pinned === !story.pinned ? id : belief.id);
  }));
  return [
    title("An entry’s story"),
    told,
    h(".card.lead",
      story.path && h(".meta", place(story.path, story.line)),
      !isKept(story.text) ? h("p.muted", "Its words are no longer kept.")
        : story.columns.length ? row(story) : words(story.text),
      h(".meta", story.successor && story.state !== "forgotten" ? outdated(story.successor) : tag(story.state),
        story.pinned && tag("pinned", "current"), story.source && tag(story.source), story.type && tag(story.type, "type"),
        h("span", `recalled ${count(story.recalls, "time")}`)),
      story.copy && references(story.pinned ? "Its copy is pinned" : "Its copy is a belief, and is not pinned", [story.copy]),
      isContract ? h("p.muted", "This is a contract, which memsvc never changes. Edit its file.") : h(".actions",
        isCurrent && opener("button", "Correct…", correct), mayPin && pin,
        story.state !== "forgotten" && opener("button.danger", "Forget…", forget))),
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

const cellsOf = (story) => story.text.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/)
  .map((cell, index) => [story.columns[index] || `Column ${index + 1}`, cell.trim().replaceAll("\\|", "|")]);

function row(story) {
  return h("dl.cells", cellsOf(story).map(([column, cell]) => [h("dt", column), h("dd", words(cell))]));
}

/** The labels and texts to edit: one for each cell of a row. */
function fieldsOf(story) {
  if (story.columns.length) return cellsOf(story);
  // A list, a checkbox or code is edited with its marks, since they are part of what it says.
  const text = story.text.includes("\n") ? story.text : story.text.replace(/^(?:> )*(?:[-*+] (?!\[.\] ))?/, "");
  return [["What is true instead", text]];
}

function correction(story, cancel, goOn, ifUnchanged) {
  const isRow = story.columns.length > 0;
  const labels = fieldsOf(story).map(([label, text]) => h("label", label,
    h("textarea", { rows: isRow ? 1 : Math.min(text.split("\n").length + 2, 20) }, text)));
  const inputs = labels.map((label) => label.control);
  const save = action("button.primary", "Save correction", ifUnchanged(async () => {
    if (inputs.every((input) => input.value === input.defaultValue)) throw new Error("Nothing was changed.");
    const cells = inputs.map((input) => input.value.replaceAll("|", "\\|").replaceAll("\n", " "));
    const result = await post("owner/correct", { id: story.id, text: isRow ? `| ${cells.join(" | ")} |` : inputs[0].value });
    if (result.status === "review") return toast(`It waits in Review: ${result.reason}`);
    if (result.status !== "saved") throw new Error(`Not saved: ${result.reason}`);
    // The history says what it replaced, and advice about `supersedes` is for agents.
    const warning = (result.reason ?? "").split("; ").filter((part) => !/^it replaces \w+$|supersedes$/.test(part));
    const conflicting = new Set(result.conflicts.map((note) => note.id));
    toast("Corrected.");
    await goOn(result.id, notices([warning.join("; ")].filter(Boolean)),
      references("It conflicts with", result.conflicts),
      references("Similar notes, which are unchanged", result.similar.filter((note) => !conflicting.has(note.id))));
  }));
  return h(".card.stack", labels,
    h("p.muted", "The old wording leaves search, and stays in this history."), h(".actions", save, cancel));
}
