import { get } from "./api.js";
import { count, h, link } from "./dom.js";
import { title } from "./parts.js";

const AROUND = 200;

export async function file({ path = "", start, end, from }) {
  const [first, last] = [Number(start), Number(end ?? start)];
  const top = Math.max(1, Number(from) || first - AROUND || 1);
  const excerpt = await get("get", { path, from: top, lines: 2 * AROUND });
  const more = (label, line) => h("a.button", { href: link("file", { path, start, end, from: line }) }, label);
  const rows = excerpt.text.split("\n").map((text, index) => {
    const number = top + index;
    return h(number >= first && number <= last ? "li.chosen" : "li", { "data-reveal": number === first },
      h("span.number", { "aria-hidden": "true" }, number),
      h("span", { dir: "auto" },
        text.split(/(<!--.{0,200}?-->)/).map((piece, odd) => (odd % 2 ? h("span.muted", piece) : piece))));
  });
  return [
    title(excerpt.path, count(excerpt.total_lines, "line")),
    h(".actions",
      h("button", { type: "button", onclick: () => history.back() }, "Back"),
      excerpt.path === "MEMORY.md" && h("a.button", { href: "#beliefs" }, "Edit"),
      top > 1 && more("Earlier lines", Math.max(1, top - 2 * AROUND))),
    h("ol.lines", rows),
    excerpt.end_line < excerpt.total_lines && h(".actions", more("Later lines", excerpt.end_line + 1)),
  ];
}
