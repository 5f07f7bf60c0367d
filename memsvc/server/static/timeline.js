import { get } from "./api.js";
import { count, fill, h, link, longDay } from "./dom.js";
import { hitCard } from "./hits.js";
import { action, empty, title } from "./parts.js";
import { setAddress } from "./places.js";

const WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];

export async function timeline(parameters) {
  const { today, days } = await get("owner/calendar");
  const known = Object.keys(days);
  const heading = title("Timeline", "What was written down, day by day.");
  if (!known.length) {
    return [heading, empty("No dated entries yet",
      "Daily logs in memory/ and flushed conversations will appear here.")];
  }
  const day = parameters.day ?? known.findLast((one) => one <= today) ?? known[0];
  const month = day.slice(0, 7);
  const step = (label, sign, target) => (target
    ? h("a.button", { href: link("timeline", { day: target }), "aria-label": label }, sign)
    : h("span.button.off", { "aria-hidden": "true" }, sign));
  const [list, more] = [h("ol.cards"), h(".actions")];

  async function load() {
    const page = await get("owner/day", { day, skip: list.children.length });
    list.append(...page.entries.map((hit) => hitCard(hit, { withDate: false })));
    fill(more, list.children.length < page.total && action("button", "Show more", showMore));
    return page.entries.length > 0;
  }

  async function showMore() {
    const shown = list.children.length;
    await load();
    if (list.isConnected) setAddress(link("timeline", { day, shown: list.children.length }));
    list.children[shown]?.querySelector("a").focus();
  }

  while ((await load()) && list.children.length < Number(parameters.shown));
  return [heading, h(".timeline",
    h("section.card.calendar", { "aria-label": "Calendar" },
      h(".month", step("Earlier month", "‹", known.findLast((one) => one < month)),
        h("h2", longDay(day, { month: "long", year: "numeric" })),
        step("Later month", "›", known.find((one) => one.slice(0, 7) > month))),
      grid(month, days, day, today)),
    h("section", h("h2", longDay(day), " ", h("span.muted", count(days[day] ?? 0, "entry", "entries"))),
      list.children.length ? [list, more] : empty("Nothing on this day", "Choose a shaded day in the calendar.")))];
}

function grid(month, days, chosen, today) {
  const first = new Date(`${month}-01T12:00`);
  const length = new Date(first.getFullYear(), first.getMonth() + 1, 0).getDate();
  const dates = Array.from({ length }, (_, index) => `${month}-${String(index + 1).padStart(2, "0")}`);
  const most = Math.max(1, ...dates.map((day) => days[day] ?? 0));
  return h(".days",
    WEEKDAYS.map((name) => h("span.weekday", name)),
    Array.from({ length: (first.getDay() + 6) % 7 }, () => h("span")),
    dates.map((day, index) => h(`${days[day] ? "a" : "span"}.day${day === today ? ".today" : ""}`, days[day] ? {
      href: link("timeline", { day }), "data-level": Math.ceil((3 * days[day]) / most), "data-focus": day === chosen,
      "aria-current": day === chosen && "date",
      "aria-label": `${longDay(day)}: ${count(days[day], "entry", "entries")}`,
    } : {}, index + 1)));
}
