import { get } from "./api.js";
import { conversations, isJournal } from "./conversation.js";
import { count, h, link } from "./dom.js";
import { outdated, title } from "./parts.js";

const AROUND = 200;
const OUTDATED = / ?<!--\s*outdated: replaced by (\S+?)\s*-->/;

export async function file({ path = "", start, end, from }, visit) {
  const [first, last] = [Number(start), Number(end ?? start)];
  const turn = isJournal(path) && first && await turnAt(path, first);
  if (turn) return conversations({ id: turn.session, turn: turn.id }, visit);
  const top = Math.max(1, Number(from) || first - AROUND || 1);
  const excerpt = await get("owner/file", { path, from: top, lines: 2 * AROUND });
  const go = (label, change) => h("a.button", { href: link("file", { path, start, end, ...change }) }, label);
  const lines = excerpt.text.split("\n").map((text, index) => {
    const number = top + index;
    return { number, text, isChosen: number >= first && number <= last, isFirst: number === first };
  });
  return [
    title(excerpt.path, count(excerpt.total_lines, "line")),
    h(".actions",
      h("button", { type: "button", onclick: () => history.back() }, "Back"),
      excerpt.path === "MEMORY.md" && h("a.button", { href: "#beliefs" }, "Edit"),
      top > 1 && go("Earlier lines", { from: Math.max(1, top - 2 * AROUND) })),
    h("ol.lines", lines.map(row)),
    excerpt.end_line < excerpt.total_lines && h(".actions", go("Later lines", { from: excerpt.end_line + 1 })),
  ];
}

/** Null for the journal's bookkeeping, or a line that is damaged. */
function turnAt(path, line) {
  return get("owner/file", { path, from: line, lines: 1 }).then((excerpt) => JSON.parse(excerpt.text))
    .then((record) => record.session && /^(turn|tool_)/.test(record.kind) && record).catch(() => null);
}

function row({ number, text, isChosen, isFirst }) {
  const successor = OUTDATED.exec(text)?.[1];
  const pieces = text.replace(OUTDATED, "").split(/(<!--.{0,200}?-->)/)
    .map((piece, odd) => (odd % 2 ? h("span.muted", piece) : piece));
  return h(isChosen ? "li.chosen" : "li", { "data-reveal": isFirst },
    h("span.number", { "aria-hidden": "true" }, number),
    h("div", { dir: "auto" }, successor ? [h("s.muted", pieces), h(".meta", outdated(successor))] : pieces));
}
