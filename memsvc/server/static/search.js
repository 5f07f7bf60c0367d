import { get, post } from "./api.js";
import { count, fill, h, link, longDay } from "./dom.js";
import { hitCard } from "./hits.js";
import { action, connecting, empty, notices } from "./parts.js";
import { setAddress } from "./places.js";

const TYPES = ["preference", "fact", "decision", "finding", "learning", "task", "log"];
const SOURCES = ["owner", "user", "agent", "tool", "external"];
const FILTERS = ["type", "source", "project", "since", "until", "weak"];
const PAUSE_MS = 160;
const UNSURE = "These are the closest matches, but they may well not answer the question.";
const CJK = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}";
const PLAIN_WORDS = new Set(`a an and are as at be by did do does for from had has have how i in is it me my of on or
  our that the this to was we were what when where which who why with you`.split(/\s+/));

export async function search(parameters, { signal, isReturn }) {
  const choice = (name, label, options) => h("label", label, h("select", { name },
    h("option", { value: "" }, "Any"),
    options.map((option) => h("option", { selected: option === parameters[name] }, option))));
  const day = (name, label) => h("label", label, h("input", { type: "date", name, value: parameters[name] }));
  const projects = Object.keys((await get("projects", {}, signal)).entries);
  const results = h("section", { "aria-label": "Results" });
  const summary = h("p.muted.summary", { role: "status" });
  const form = h("form", { role: "search", onsubmit: (event) => (event.preventDefault(), run()) },
    h("input.query", {
      type: "search", name: "q", value: parameters.q, "aria-label": "Search", "data-focus": true, autocomplete: "off",
      placeholder: "Ask your agent’s memory…", maxlength: 8000,
    }),
    h("details.filters", { open: FILTERS.some((name) => parameters[name]) }, h("summary", "Filters"),
      h(".fields", choice("type", "Type", TYPES), choice("source", "Source", SOURCES),
        projects.length > 0 && choice("project", "Project", projects), day("since", "From"), day("until", "To"),
        h("label.check", h("input", { type: "checkbox", name: "weak", checked: Boolean(parameters.weak) }),
          "Weak matches too"))));
  let timer, asking, isComposing;

  async function run() {
    clearTimeout(timer);
    asking?.abort();
    if (signal.aborted || isComposing) return;
    const own = (asking = new AbortController());
    const values = Object.fromEntries(new FormData(form));
    setAddress(link("search", values));
    try {
      const filters = {
        types: values.type || null, sources: values.source || null, since: values.since || null,
        until: values.until || null, projects: values.project || null,
      };
      if (!values.q.trim()) {
        if (Object.values(filters).some(Boolean)) return await browse(filters, own.signal);
        fill(summary), fill(results, introduction());
        const state = await get("status", {}, own.signal);
        return state.ready && !state.entries && fill(results, connecting(state.workspace));
      }
      const found = await post("search", {
        query: values.q, limit: 20, explain: true, count_recalls: false, min_score: values.weak ? 0 : null,
        ...filters,
      }, own.signal);
      const pattern = patternOf(values.q);
      fill(summary, count(found.results.length, "result"), found.dates.map((span) => h("span.tag.dates", range(span))));
      fill(results, notices(found.degraded), found.unsure && notices([UNSURE]), found.results.length
        ? h("ol.cards", found.results.map((hit) => hitCard(hit, { pattern, footer: scoreBars(hit, found.results) })))
        : empty("Nothing relevant", "Try other words, or turn on weak matches under Filters."));
    } catch (error) {
      if (!own.signal.aborted) fill(summary), fill(results, h("p.notice.bad", error.message));
    }
  }

  async function browse(filters, signal) {
    const [list, more] = [h("ol.cards"), h(".actions")];
    async function load() {
      const page = await post("owner/entries", { ...filters, skip: list.children.length }, signal);
      const cards = page.entries.map((hit) => hitCard(hit));
      list.append(...cards);
      fill(summary, `${count(page.total, "entry", "entries")}, newest first`);
      fill(more, list.children.length < page.total
        && action("button.reads", "Show more", async () => (await load())?.querySelector("a").focus()));
      return cards[0];
    }
    fill(results, (await load()) ? [list, more] : empty("No entry fits these filters", "Loosen one of them."));
  }

  const soon = () => (clearTimeout(timer), (timer = setTimeout(run, PAUSE_MS)));
  form.addEventListener("input", soon);
  // Until an input method has its characters chosen, the box holds only their spelling.
  form.addEventListener("compositionstart", () => (isComposing = true));
  form.addEventListener("compositionend", () => ((isComposing = false), soon()));
  const first = run();
  if (isReturn) await first; // The place to return to is among the results.
  return [h("h1.unseen", "Search"), form, summary, results];
}

function introduction() {
  const examples = ["what happened yesterday", "decisions last month", "上周做了什么"];
  return empty("Search what your agent knows",
    "Ask in plain words, in any language. Searches here do not count toward promotion.",
    h("span.actions.centre", examples.map((q) => h("a.button", { href: link("search", { q }) }, q))));
}

function range({ first, last }) {
  const [from, to] = [first, last].map((day) => longDay(day, { dateStyle: "medium" }));
  return from === to ? from : `${from} to ${to}`;
}

/** The query's words in any inflection, and its CJK two characters at a time. */
function patternOf(query) {
  const pieces = [];
  for (const [run] of query.matchAll(new RegExp(`[${CJK}]+`, "gu"))) {
    const characters = [...run];
    const pairs = characters.length > 1 ? characters.slice(1).map((next, index) => characters[index] + next)
      : characters;
    pieces.push(`(?:${pairs.join("|")})(?:.(?<=${pairs.join("|")}))*`);
  }
  for (const [word] of query.toLowerCase().replace(new RegExp(`[${CJK}]`, "gu"), " ").matchAll(/[\p{L}\p{N}_]+/gu)) {
    const stem = word.replace(/(?<=.{4})(?:ies|ied|y|e)$|(?<=.{3})(?:(?<=([^ls]))\1)?(?:ing|ed|es|s)$/, "");
    if (!PLAIN_WORDS.has(word)) pieces.push(`(?<![a-z\\d])${stem}${stem.length > 2 ? "[a-z]*" : "(?![a-z\\d])"}`);
  }
  return pieces.length ? new RegExp(`(${pieces.slice(0, 40).join("|")})`, "iu") : null;
}

/** The score, and on request its parts. A digest of a day is not ranked, and has none. */
function scoreBars(hit, hits) {
  if (!hit.explain) return null;
  const largest = Math.max(...hits.flatMap((other) => Object.values(other.explain ?? {}).map(Math.abs)));
  const parts = Object.entries(hit.explain).filter(([, points]) => Math.abs(points) >= 0.05)
    .sort(([, one], [, other]) => Math.abs(other) - Math.abs(one))
    .map(([name, points]) => {
      const bar = h(points < 0 ? "span.bar.against" : "span.bar");
      bar.style.width = `${Math.max(4, (100 * Math.abs(points)) / largest)}%`;
      return h("div", h("dt", { title: name }, name.replaceAll("_", " ")),
        h("dd", `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(1)}`), h("dd.track", bar));
    });
  return h("details.score",
    h("summary", { title: "The chance that this holds the answer" }, "Score ", h("b", hit.score.toFixed(2))),
    h("dl", parts));
}
