import { get, post } from "./api.js";
import { fill, h, link, longDay, sentence } from "./dom.js";
import { action, empty, field, form, place, tag, title, toast, words } from "./parts.js";
import { setAddress } from "./places.js";

const WORDLESS = {
  forgotten: "Its words are gone for good, so this cannot be undone.", undone: "A line that was added was taken out.",
};
const UNDONE = { corrected: "The earlier wording is back.", retired: "It counts again." };

export async function activity({ day, shown }, { reload }) {
  const keepLength = (length) => setAddress(link("activity", { day, shown: length }));
  const list = await events(day ? { until: day } : {}, reload, Number(shown), keepLength);
  return [
    title("Activity", "What was added, corrected and forgotten, the latest first."),
    form("activity", field("Up to", h("input", { type: "date", name: "day", value: day }))),
    list ?? empty(day ? "Nothing up to this day" : "Nothing has changed yet",
      "The notes that your agents take, and your own edits of MEMORY.md, will appear here."),
  ];
}

/** At least `wanted` events under their days, or null if there are none. */
export async function events(query, reload, wanted = 0, onMore = () => {}) {
  const [list, more] = [h("ol.cards"), h(".actions")];
  let [skip, day] = [0, null];

  async function load() {
    const page = await get("owner/activity", { ...query, skip });
    for (const event of page.items) {
      if (day !== (day = event.time.slice(0, 10))) list.append(h("li.day", h("h2", longDay(day))));
      list.append(eventCard(event, reload, !query.conversation));
    }
    skip += page.items.length;
    fill(more, page.more && action("button.reads", "Show more", showMore));
    return page.more;
  }

  async function showMore() {
    const first = skip;
    await load();
    if (list.isConnected) onMore(skip);
    list.querySelectorAll("li.card")[first]?.querySelector("a")?.focus();
  }

  while ((await load()) && skip < wanted);
  return skip ? [list, more] : null;
}

function eventCard(event, reload, withConversation) {
  const { kind, id, text, before, path } = event;
  const undo = action("button.push", "Undo", async () => {
    if (!UNDONE[kind] && !confirm(`Take this line out of ${path}? No conversation is changed.`)) return;
    await post("owner/undo", { kind, id, text, before });
    toast(UNDONE[kind] ?? `Taken out of ${path}.`);
    await reload();
  });
  return h("li.card",
    h(".meta", tag(sentence(kind), kind), event.time.length > 10 && h("span", event.time.slice(11, 16)),
      event.agent && h("span", `by ${event.agent === "owner" ? "you" : event.agent}`),
      event.project && tag(event.project, "type"), path && place(path, event.line)),
    before ? h(".diff", h("del", words(before)), text && h("ins", words(text)))
      : text ? words(text) : h("p.muted", WORDLESS[kind]),
    id && h(".meta", h("a", { href: link("entry", { id }) }, "Story"),
      withConversation && event.session && h("a", { href: link("conversations", { id: event.session }) }, "Conversation"),
      !event.is_current && kind !== "retired" && h("span", "Changed since"), event.may_undo && undo));
}
