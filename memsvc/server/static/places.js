// Where the reader was in each view of the browser's history, so that Back returns there.

const places = new Map();
let visit = null;
history.scrollRestoration = "manual";

/** Notes the place in the view that is being left, and gives the one in the view that comes, if it was seen before. */
export function changeVisit(main) {
  const links = [...main.querySelectorAll("a")];
  const index = links.indexOf(document.activeElement);
  if (main.ariaBusy === "false") places.set(visit, { scroll: scrollY, index, href: links[index]?.hash });
  if (!history.state) history.replaceState(Math.random(), "");
  visit = history.state;
  return places.get(visit);
}

export function restore(main, { scroll, index, href }) {
  scrollTo(0, scroll);
  const followed = main.querySelectorAll("a")[index];
  if (followed && followed.hash === href) followed.focus({ preventScroll: true });
}

/** Changes the address of this visit, without showing it again. */
export const setAddress = (hash) => history.replaceState(history.state, "", hash);
