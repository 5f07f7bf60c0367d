// Building elements. Text only ever becomes a text node, so a note cannot run as markup.

/** h("a.button", {href}, "text", [more]) */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
  element.replaceChildren(...shown);
  return element;
}

export function link(view, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query ? `#${view}?${query}` : `#${view}`;
}

export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A time as the workspace's clock had it. */
export function when(time) {
  return time ? time.slice(0, 16).replace("T", " ") : "";
}

export function longDay(day, parts = { dateStyle: "full" }) {
  return new Date(`${day}T12:00`).toLocaleDateString("en-GB", parts);
}
