// Showing the view that the address names.

import { asking, get } from "./api.js";
import { beliefs } from "./beliefs.js";
import { fill, h, sentence } from "./dom.js";
import { entry } from "./entry.js";
import { file } from "./file.js";
import { health } from "./health.js";
import { action, empty } from "./parts.js";
import { changeVisit, restore } from "./places.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";

const views = new Map(Object.entries({ search, beliefs, timeline, review, tasks, health, entry, file }));
const main = document.querySelector("main");
const SETTLE_MS = 800;
let leaving = new AbortController();
let settleTimer;

async function show({ isReload = false } = {}) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const place = isReload ? null : changeVisit(main);
  const [named, query] = location.hash.slice(1).split("?");
  const name = views.has(named) ? named : "search";
  for (const item of document.querySelectorAll("nav a")) item.ariaCurrent = item.hash === `#${name}` ? "page" : null;
  document.title = `${sentence(name)} · memsvc`;
  main.ariaBusy = "true";
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const content = await views.get(name)(parameters, { signal, reload, isReturn: Boolean(place) }).catch((error) => [
    empty("This could not be shown", error.message), h(".actions.centre", action("button", "Try again", reload)),
  ]);
  if (signal.aborted) return;
  // A reload, or another day of the calendar, keeps its place on the screen.
  const keepsPlace = isReload || (name === "timeline" && main.dataset.view === name);
  main.dataset.view = name;
  fill(main, content).ariaBusy = "false";
  if (isReload) settle();
  (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
  if (place) return restore(main, place);
  if (!keepsPlace) scrollTo(0, 0);
  main.querySelector("[data-reveal]")?.scrollIntoView({ block: "center" });
}

const reload = () => show({ isReload: true });

/** The next item's button has moved under the pointer, where the second half of a double click would press it. */
function settle() {
  main.classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => main.classList.remove("settling"), SETTLE_MS);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.getElementById("theme").textContent = theme === "dark" ? "Light" : "Dark";
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => setTheme(localStorage.getItem("theme") ?? (darkSystem.matches ? "dark" : "light"));
darkSystem.addEventListener("change", followSystem);
document.getElementById("theme").addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  followSystem();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
  if (asking || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  if (main.dataset.view === "search") main.querySelector("input").focus();
  else location.hash = "search";
});
followSystem();
// Any cheap call will do. If a token is needed, it is asked for before there is a box to type in.
await get("locks").catch(() => null);
addEventListener("hashchange", () => show());
show();
