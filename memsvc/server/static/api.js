// Calls to the server, asking for its token when it wants one.

import { h, sentence } from "./dom.js";

// What the page calls the fields that the server names in a refusal.
const LABELS = {
  query: "The search", since: "“From”", until: "“To”", text: "The text", day: "The day", id: "This entry",
};

const CHANGED = "That has changed since this page showed it, so nothing was done. This is how it stands now.";
const READ_ONLY = "Your token may only read this memory, so nothing was changed.";

export class NoAnswer extends Error {}
export let asking = null;

export const get = (route, query = {}, signal) =>
  send("GET", `${route}?${new URLSearchParams(query)}`, undefined, signal);
export const post = (route, body = {}, signal) => send("POST", route, body, signal);
export const put = (route, body) => send("PUT", route, body);

async function send(method, route, body, signal) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const reply = await fetch(route, { method, headers, signal, body: JSON.stringify(body) }).catch((error) => {
      if (error.name === "AbortError") throw error;
      throw new NoAnswer("The server does not answer. Start it with memsvc serve, and try again.");
    });
    if (reply.status === 401) {
      if (token === sessionStorage.getItem("token")) await (asking ??= askForToken(token !== null));
      continue;
    }
    const answer = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
    if (reply.ok) return answer;
    throw Object.assign(new Error(refusal(method, answer)), { kind: answer.error, field: answer.field });
  }
}

/** The server's advice is about ids and commands, which are of no use here. */
function refusal(method, { error, detail }) {
  if (error === "NotFoundError" && method !== "GET" && !detail.startsWith("projects:")) return CHANGED;
  return detail.startsWith("this token may only read") ? READ_ONLY : inOwnWords(detail);
}

/** A refusal reads "field: problem", where the problem is a whole clause or lacks only its subject. */
function inOwnWords(detail) {
  const [, field, problem] = /^(?:([a-z_]+): )?(.*)$/s.exec(detail);
  if (!field) return problem;
  const plain = field === "since" ? problem.replace("until", LABELS.until) : problem;
  const lacksSubject = /^(\d|(is|was|has|holds|must|may|would|could|cannot) )/.test(problem);
  return lacksSubject ? `${LABELS[field] ?? "That"} ${plain}` : sentence(plain);
}

function askForToken(wasWrong) {
  const input = h("input", { type: "password", id: "token", required: true, pattern: "[ -~]+", autocomplete: "off" });
  // Someone who is in the middle of a sentence must not go on typing it into the token.
  const isTyping = document.activeElement.matches("input, textarea");
  return new Promise((resolve) => {
    const submit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      dialog.close();
      dialog.remove();
      asking = null;
      resolve();
    };
    const form = h("form.stack", { onsubmit: submit },
      h("h2", isTyping && { tabindex: -1, autofocus: true }, "This memory needs a token"),
      h("p.muted", "It is kept until you close this tab."),
      wasWrong && h("p.notice.bad", { role: "alert" }, "The server did not accept that token."),
      h("label", "Token", input),
      h("button.primary", "Open"));
    const dialog = h("dialog",
      { "aria-label": "Token", onclose: () => dialog.isConnected && dialog.showModal() }, form);
    document.body.append(dialog);
    dialog.showModal();
  });
}
