// The pieces that several views share.

import { h, link, sentence } from "./dom.js";

export const BULLET = /^[-*+] /;
let toastTimer;

/** Forgetting leaves a mark in the journal in place of the words. */
export const isKept = (text) => Boolean(text) && !/^(?:\[forgotten\][\s.。!！?？]*)+$/.test(text);

export function toast(text, isBad = false) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.className = isBad ? "shown bad" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), isBad ? 9000 : 4000);
}

/** A button that cannot be pressed twice, and says what went wrong. A read-only token sees only those with `.reads`. */
export function action(selector, label, work) {
  const button = h(selector, { type: "button", "data-action": true }, label);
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

/** Its fields go into the view's address, on submitting or as soon as a choice is made. */
export function form(view, ...fields) {
  const go = (event) => {
    event.preventDefault();
    location.hash = link(view, Object.fromEntries(new FormData(event.currentTarget)));
  };
  // A year that is still being typed starts with a zero.
  const chosen = (event) => event.target.type !== "text" && !/^0\d+-/.test(event.target.value) && go(event);
  return h("form.fields", { onsubmit: go, onchange: chosen }, fields);
}

export const field = (label, control) => h("label", label, control);
export const options = (name, values, chosen, none) => h("select", { name }, none && h("option", { value: "" }, none),
  values.map((value) => h("option", { value, selected: value === chosen }, value)));
export const title = (text, about) => h(".title", h("h1", text), about && h("p.muted", about));
export const empty = (heading, ...advice) => h(".empty", h("h2", heading), h("p", advice));
export const notices = (texts) => texts.map((text) => h("p.notice", sentence(text)));
export const tag = (text, kind = text) => h("span.tag", { "data-kind": kind }, text);

export function meter(value, most, label) {
  return h("progress", { value: Math.min(value, most), max: most || 1, "aria-label": label });
}

export function place(path, start, end = start, label = null) {
  const lines = start ? `:${start}${end > start ? `–${end}` : ""}` : "";
  return h(label ? "a" : "a.place", { href: link("file", { path, start, end }) }, label || path + lines);
}

/** A note's words, less its bullet. Only bold and code are drawn; links, images and HTML stay as typed. */
export function words(snippet, pattern, keepsLines = false) {
  const text = snippet.replace(BULLET, "").replaceAll("<\\!--", "<!--").replaceAll("--\\>", "-->");
  const isCode = /^\s*(```|~~~)/.test(text);
  // A line that was only wrapped by hand flows on; a nested item keeps its own.
  const flowing = keepsLines ? text : text.replace(/(?<=[\w,.])\n *(?=[a-z])/g, " ");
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

export const replaced = (successor, remark) => [
  remark, successor && h("a", { href: link("entry", { id: successor }) }, "See what replaced it"),
];
export const outdated = (successor) => replaced(successor, tag("outdated"));

/** Other notes, each with its place and its story. */
export function references(heading, notes) {
  return notes.length > 0 && h(".related", h("h3", heading), h("ul.plain", notes.map((note) => h("li", words(note.text),
    h(".meta", place(note.path, note.line), note.id && h("a", { href: link("entry", { id: note.id }) }, "Story"))))));
}

export function connecting(workspace) {
  const folder = /^[\w./:\\-]+$/.test(workspace) ? workspace : `'${workspace.replaceAll("'", "'\\''")}'`;
  return h(".empty", h("h2", "Nothing is remembered yet"),
    h("p", "Connect an agent, and it takes notes as you talk. Run this in a terminal, then start a new conversation:"),
    h("pre.card", `memsvc install claude-code --workspace ${folder}`),
    h("p", "For another agent, put ", h("code", "codex"), " or ", h("code", "openclaw"), " in place of ",
      h("code", "claude-code"), ". You can also write the first lines yourself, under ",
      h("a", { href: "#beliefs" }, "Beliefs"), "."));
}
