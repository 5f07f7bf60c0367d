// Past conversations: the list of them, and one with its notes.

import { events } from "./activity.js";
import { get } from "./api.js";
import { count, fill, h, link, longDay, sentence, when } from "./dom.js";
import { forgetting } from "./forgetting.js";
import { action, empty, field, form, isKept, options, tag, title, words } from "./parts.js";

const [PAGE, MOST, SHOWN_CHARS] = [25, 200, 160];

export const isJournal = (path) => path.startsWith("journal/") && path.endsWith(".jsonl");

export function said(speaker, text, pattern) {
  return h(".said", h("span.speaker", sentence(speaker.replace("_", " "))),
    isKept(text) ? words(text, pattern, true) : h("p.muted", "Forgotten."));
}

export async function conversations({ id, turn, project, day, shown = PAGE }, { reload }) {
  if (id) return conversation(id, turn, reload);
  const limit = Math.min(Number(shown) || PAGE, MOST);
  const [{ items, more }, projects] = await Promise.all([
    get("conversations", { limit, ...(project && { project }), ...(day && { until: day }) }), get("projects"),
  ]);
  const dayOf = (one) => one?.end.slice(0, 10);
  const further = limit < MOST ? { day, shown: 2 * limit } : { day: items.at(-1)?.start.slice(0, 10) };
  return [
    title("Conversations", "What you and your agents said, and the notes that came from it."),
    form("conversations", field("Project", options("project", Object.keys(projects.entries), project, "All")),
      field("Up to", h("input", { type: "date", name: "day", value: day }))),
    items.length === 0 && empty("No conversations", project || day ? "Try another project or day."
      : "They appear here once a connected agent has saved one, or after memsvc import."),
    h("ol.cards", items.map((one, index) => [
      dayOf(one) !== dayOf(items[index - 1]) && h("li.day", h("h2", longDay(dayOf(one)))),
      h("li.card", h("a.name", { href: link("conversations", { id: one.id }), dir: "auto" }, nameOf(one)),
        h("p.muted", { dir: "auto" }, short(one.account ?? one.last_reply)), facts(one)),
    ])),
    more && h(".actions", h("a.button", { href: link("conversations", { project, ...further }) }, "Show more")),
  ];
}

const short = (text) => ([...text].length > SHOWN_CHARS ? `${[...text].slice(0, SHOWN_CHARS).join("")}…` : text);
const nameOf = (one) => one.title ?? short(one.first_request || "A conversation");

function facts(one) {
  return h(".meta", h("span", when(one.start)), one.host && h("span", one.host), one.project && tag(one.project, "type"),
    one.branch && h("code", one.branch), h("span", count(one.exchanges, "request")),
    one.files.length > 0 && h("span", `${count(one.files.length, "file")} changed`));
}

async function conversation(id, turn, reload) {
  const [{ about, turns }, notes] = await Promise.all([
    get("owner/conversation", { id }), events({ conversation: id }, reload),
  ]);
  const [panel, view] = [h("section"), h("div")];
  const back = h("a.button", { href: link("conversations", { project: about.project }) }, "All conversations");
  const cancel = action("button", "Cancel", () => (fill(panel), forget.focus()));
  const forget = action("button.danger", "Forget…", () => forgetting(panel, { session: id }, cancel, (remains) => {
    fill(view, title("This conversation is forgotten"), remains, h(".actions", back));
    back.focus();
  }));
  return fill(view, title(nameOf(about), about.account), facts(about), h(".actions", back, forget), panel,
    h("h2", "Notes from it"), notes ?? h("p.muted", "None."),
    h("h2", "What was said"),
    h("ol.card.passage.conversation", turns.map((one) => h(one.id === turn ? "li.best" : "li",
      { "data-reveal": one.id === turn, "data-role": one.role },
      said(one.role, one.text), isKept(one.text) && h("a.story", { href: link("entry", { id: one.id }) }, "Story")))));
}
