// Showing the view that the address names.

import { activity } from "./activity.js";
import { asking, get } from "./api.js";
import { beliefs } from "./beliefs.js";
import { conversations } from "./conversation.js";
import { fill, h, sentence } from "./dom.js";
import { entry } from "./entry.js";
import { file } from "./file.js";
import { health } from "./health.js";
import { action, empty } from "./parts.js";
import { changeVisit, restore } from "./places.js";
import { preview } from "./preview.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { tasks } from "./tasks.js";

const views = new Map(Object.entries({
  search, activity, conversations, beliefs, preview, review, tasks, health, entry, file,
}));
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
  const visit = { signal, reload, setup, isReturn: Boolean(place) };
  const content = await views.get(name)(parameters, visit).catch((error) => [
    empty("This could not be shown", error.message), h(".actions.centre", action("button.reads", "Try again", reload)),
  ]);
  if (signal.aborted) return;
  // A reload, or another choice in a view's form, keeps its place on the screen and the keyboard's.
  const field = main.dataset.view === name && document.activeElement.closest("form.fields [name]")?.name;
  const keepsPlace = isReload || field || (parameters.shown && main.dataset.view === name);
  main.dataset.view = name;
  fill(main, content).ariaBusy = "false";
  if (isReload) settle();
  (main.querySelector(field ? `[name=${field}]` : "[data-focus]") ?? main).focus({ preventScroll: true });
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
// If a token is needed, it is asked for before there is a box to type in.
const setup = await get("owner/setup").catch(() => ({ may_write: true, hosts: [] }));
document.body.classList.toggle("read-only", !setup.may_write);
addEventListener("hashchange", () => show());
show();
