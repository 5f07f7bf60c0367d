// The pieces that several views share.

import { h, link } from "./dom.js";

const BULLET = /^[-*+] /;
let toastTimer;

export function toast(text, isBad = false) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.className = isBad ? "shown bad" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), isBad ? 9000 : 4000);
}

/** A button that cannot be pressed twice, and says what went wrong. */
export function action(selector, label, work) {
  const button = h(selector, { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      toast(error.message, true);
    } finally {
      button.ariaDisabled = "false";
    }
  });
  return button;
}

export const title = (text, about) => h(".title", h("h1", text), about && h("p.muted", about));
export const empty = (heading, ...advice) => h(".empty", h("h2", heading), h("p", advice));
export const notices = (texts) => texts.map((text) => h("p.notice", text[0].toUpperCase() + text.slice(1)));
export const tag = (text, kind = text) => h("span.tag", { "data-kind": kind }, text);

export function meter(value, most, label) {
  return h("progress", { value: Math.min(value, most), max: most || 1, "aria-label": label });
}

export function place(path, start, end = start) {
  const lines = start ? `:${start}${end > start ? `–${end}` : ""}` : "";
  return h("a.place", { href: link("file", { path, start, end }) }, path + lines);
}

/** A note's words, less its bullet. Only bold and code are drawn; links, images and HTML stay as typed. */
export function words(snippet, pattern) {
  const text = snippet.replace(BULLET, "").replaceAll("<\\!--", "<!--").replaceAll("--\\>", "-->");
  const isCode = /^\s*(```|~~~)/.test(text);
  // A line that was only wrapped by hand flows on; a nested item keeps its own.
  const flowing = text.replace(/(?<=[\w,.])\n *(?=[a-z])/g, " ");
  const pieces = isCode ? [text] : flowing.split(/(\*\*[^*\n]+\*\*|`[^`\n]+`)/);
  return h(isCode ? "p.words.code" : "p.words", { dir: "auto" }, pieces.map((piece, index) => {
    if (index % 2 === 0) return marked(piece, pattern);
    return piece[0] === "`" ? h("code", marked(piece.slice(1, -1), pattern))
      : h("b", marked(piece.slice(2, -2), pattern));
  }));
}

function marked(text, pattern) {
  return pattern ? text.split(pattern).map((piece, index) => (index % 2 ? h("mark", piece) : piece)) : text;
}

/** A hit or a day's entry. In a passage each entry leads to its own story, where it is corrected or forgotten. */
export function hitCard(hit, { pattern, footer, withDate = true } = {}) {
  const subject = hit.heading.split(" > ").filter((part) => part !== hit.date && part !== "Memory").join(" › ");
  const isPassage = hit.entries.length > 1;
  const sources = new Set(hit.entries.map((entry) => entry.source));
  return h("li.card",
    h(".meta", place(hit.path, hit.start_line, hit.end_line), subject && h("span.subject", subject)),
    isPassage ? passage(hit, sources.size > 1, pattern) : entryWords(hit.entries[0], false, pattern),
    h(".meta",
      [...sources].map((source) => tag(source)), hit.type !== "log" && tag(hit.type, "type"),
      withDate && hit.date && h("a", { href: link("timeline", { day: hit.date }) }, hit.date),
      hit.repeats > 0 && h("span", `${hit.repeats + 1} copies`),
      !isPassage && h("a.push", { href: link("entry", { id: hit.id }) }, "Story")),
    footer);
}

/** The entries, and between them what only the snippet has: subheadings and the headers of tables. */
function passage(hit, withSources, pattern) {
  const best = hit.explain && hit.id; // Nothing matches best where nothing was ranked.
  let rest = `\n${hit.snippet}\n`;
  return h("ol.passage", hit.entries.map((entry) => {
    const start = rest.indexOf(`\n${entry.text}\n`);
    const between = rest.slice(0, Math.max(start, 0)).replace(/^#+ /gm, "").trim();
    if (start >= 0) rest = rest.slice(start + 1 + entry.text.length);
    return [between && h("li.between", words(between, pattern)),
      passageLine(entry, entry.id === best, withSources, pattern)];
  }));
}

function passageLine(entry, isBest, withSource, pattern) {
  const label = `Story of line ${entry.start_line}${isBest ? ", the best match" : ""}`;
  return h(isBest ? "li.best" : "li", { "data-bullet": BULLET.test(entry.text) },
    entryWords(entry, withSource, pattern),
    h("a.story", { href: link("entry", { id: entry.id }), "aria-label": label, title: label }, "Story"));
}

function entryWords(entry, withSource, pattern) {
  return h(entry.replaced_by ? ".outdated" : "div", words(entry.text, pattern),
    (withSource || entry.replaced_by) && h(".meta", withSource && tag(entry.source), entry.replaced_by && [
      tag("outdated"), h("a", { href: link("entry", { id: entry.replaced_by }) }, "See what replaced it"),
    ]));
}
