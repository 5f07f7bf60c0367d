// A search result, or an entry of a day, as a card.

import { isJournal, said } from "./conversation.js";
import { h, link } from "./dom.js";
import { BULLET, place, replaced, tag, words } from "./parts.js";

/** In a passage each entry leads to its own story, where it is corrected or forgotten. */
export function hitCard(hit, { pattern, footer, withDate = true } = {}) {
  const subject = hit.heading.split(" > ").filter((part) => part !== hit.date && part !== "Memory").join(" › ");
  const isPassage = hit.entries.length > 1;
  const sources = new Set(hit.entries.map((entry) => entry.source));
  const isTalk = isJournal(hit.path);
  const [, time, speaker] = /^(\S*) ?(.*)/.exec(hit.heading);
  // A lone turn has its speaker in the heading, and each of several has its own before its words.
  const turn = (text) => (isPassage ? said(...(/^([\w ]+): (.*)/s.exec(text)?.slice(1) ?? ["", text]), pattern)
    : said(speaker, text, pattern));
  const draw = isTalk ? turn : (text) => words(text, pattern);
  return h("li.card",
    h(".meta", place(hit.path, hit.start_line, hit.end_line, isTalk && `Conversation at ${time}`),
      !isTalk && subject && h("span.subject", subject)),
    isPassage ? passage(hit, sources.size > 1 && !isTalk, draw) : entryWords(hit.entries[0], false, draw),
    h(".meta",
      [...sources].map((source) => tag(source)), hit.type !== "log" && tag(hit.type, "type"),
      hit.project && tag(hit.project, "type"),
      withDate && hit.date && h("a", { href: link("activity", { day: hit.date }) }, hit.date),
      hit.repeats > 0 && h("span", `${hit.repeats + 1} copies`),
      !isPassage && h("a.push", { href: link("entry", { id: hit.id }) }, "Story")),
    footer);
}

/** The entries, and between them what only the snippet has: subheadings and the headers of tables. */
function passage(hit, withSources, draw) {
  const best = hit.explain && hit.id; // Nothing matches best where nothing was ranked.
  let rest = `\n${hit.snippet}\n`;
  return h("ol.passage", hit.entries.map((entry) => {
    const start = rest.indexOf(`\n${entry.text}\n`);
    const between = rest.slice(0, Math.max(start, 0)).replace(/^#+ /gm, "").trim();
    if (start >= 0) rest = rest.slice(start + 1 + entry.text.length);
    return [between && h("li.between", words(between)),
      passageLine(entry, entry.id === best, withSources, draw)];
  }));
}

function passageLine(entry, isBest, withSource, draw) {
  const label = `Story of line ${entry.start_line}${isBest ? ", the best match" : ""}`;
  return h(isBest ? "li.best" : "li", { "data-bullet": BULLET.test(entry.text) },
    entryWords(entry, withSource, draw),
    h("a.story", { href: link("entry", { id: entry.id }), "aria-label": label, title: label }, "Story"));
}

function entryWords(entry, withSource, draw) {
  return h(entry.outdated ? ".outdated" : "div", draw(entry.text),
    (withSource || entry.replaced_by) &&
      h(".meta", withSource && tag(entry.source), entry.remark && replaced(entry.replaced_by, h("span", entry.remark))));
}
