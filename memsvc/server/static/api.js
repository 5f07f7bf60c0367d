// Calls to the server, asking for its token when it wants one.

import { h } from "./dom.js";

let asking = null;

export const get = (route, query = {}) => send("GET", `${route}?${new URLSearchParams(query)}`);
export const post = (route, body = {}, signal) => send("POST", route, body, signal);
export const put = (route, body) => send("PUT", route, body);

async function send(method, route, body, signal) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const reply = await fetch(route, { method, headers, signal, body: JSON.stringify(body) }).catch((error) => {
      if (signal?.aborted) throw error;
      throw new Error("The server does not answer. Start it with memsvc serve, and try again.");
    });
    if (reply.status === 401) {
      if (token === sessionStorage.getItem("token")) await (asking ??= askForToken(token !== null));
      continue;
    }
    const answer = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
    if (!reply.ok) throw new Error(answer.detail);
    return answer;
  }
}

function askForToken(wasWrong) {
  const input = h("input", { type: "password", id: "token", required: true, pattern: "[ -~]+", autocomplete: "off" });
  return new Promise((resolve) => {
    const submit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    };
    const form = h("form.stack", { onsubmit: submit },
      h("h2", "This memory needs a token"),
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
