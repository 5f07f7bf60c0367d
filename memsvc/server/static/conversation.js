// The journal's lines as the conversation that they record.

import { h, link, sentence, when } from "./dom.js";
import { isKept, words } from "./parts.js";

const TURN_KINDS = ["turn", "tool_call", "tool_result"];

export const isJournal = (path) => path.startsWith("journal/") && path.endsWith(".jsonl");

export function said(speaker, text, pattern) {
  const role = speaker.replace("_", " ");
  return h(".said", h("span.speaker", sentence(role)), isKept(text)
    ? words(role.startsWith("tool") ? withoutJson(text) : text, pattern, true) : h("p.muted", "Forgotten."));
}

/** A tool's arguments or its result, one to a line. */
function withoutJson(text) {
  const start = text.indexOf("{");
  const fields = start >= 0 && parsed(text.slice(start));
  if (!fields) return text;
  const lines = Object.entries(fields)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return [text.slice(0, start).trim(), ...lines].filter(Boolean).join("\n");
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** The journal's bookkeeping is left out, unless it is what was asked for. */
export function conversation(lines) {
  let session;
  return h("ol.card.passage.conversation", lines.map(({ text, isChosen, isFirst }) => {
    const record = parsed(text);
    const item = (...content) => h(isChosen ? "li.best" : "li", { "data-reveal": isFirst }, content);
    if (!record?.kind) return text.trim() && item(h("pre", text));
    if (!TURN_KINDS.includes(record.kind)) return isChosen && item(said(`${record.kind}`, `${record.text ?? text}`));
    const isNew = session !== (record.session ?? "");
    session = record.session ?? "";
    const spoken = String(record.text ?? "");
    const name = record.name && !spoken.startsWith(record.name) ? `${record.name}: ` : "";
    return [
      isNew && h("li.between", [when(String(record.time)), record.agent, session].filter(Boolean).join(" · ")),
      item(said(String(record.role ?? record.kind), isKept(spoken) ? name + spoken : ""),
        isKept(spoken) && h("a.story", { href: link("entry", { id: record.id }) }, "Story")),
    ];
  }));
}
