// Showing the view that the address names.

import { beliefs } from "./beliefs.js";
import { fill, h } from "./dom.js";
import { entry } from "./entry.js";
import { file } from "./file.js";
import { health } from "./health.js";
import { action, empty } from "./parts.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";

const views = new Map(Object.entries({ search, beliefs, timeline, review, tasks, health, entry, file }));
const main = document.querySelector("main");
let leaving = new AbortController();
let shownHash = null;

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [named, query] = location.hash.slice(1).split("?");
  const name = views.has(named) ? named : "search";
  for (const item of document.querySelectorAll("nav a")) item.ariaCurrent = item.hash === `#${name}` ? "page" : null;
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · memsvc`;
  main.ariaBusy = "true";
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const content = await views.get(name)(parameters, { signal, reload: show }).catch((error) => [
    empty("This could not be shown", error.message), h(".actions.centre", action("button", "Try again", show)),
  ]);
  if (signal.aborted) return;
  // A reload, or another day of the calendar, keeps its place on the screen.
  const keepsPlace = shownHash === location.hash || (name === "timeline" && main.dataset.view === name);
  shownHash = location.hash;
  main.dataset.view = name;
  fill(main, content).ariaBusy = "false";
  if (!keepsPlace) scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
  main.querySelector("[data-reveal]")?.scrollIntoView({ block: "center" });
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
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  if (main.dataset.view === "search") main.querySelector("input").focus();
  else location.hash = "search";
});
addEventListener("hashchange", show);
followSystem();
show();
