import { get, post } from "./api.js";
import { count, h } from "./dom.js";
import { field, form, notices, options, references, title } from "./parts.js";

export async function preview({ agent, project, prompt }, { setup }) {
  const host = setup.hosts.find((one) => one.name === agent) ?? setup.hosts[0];
  const asker = { agent: host.name, ...(project && { project }) };
  // With no session, nothing is marked as given.
  const [start, turn, projects] = await Promise.all([
    get("owner/preview", { ...asker, agents_md: host.agents_md, beliefs: host.beliefs }),
    prompt && post("context", { ...asker, query: prompt, max_tokens: setup.prompt_tokens, with_snapshot: host.snapshot }),
    get("projects"),
  ]);
  const given = (heading, { text, tokens }) => [
    h("h2", heading, " ", h("span.muted", count(tokens, "token"))),
    text ? h("pre.card.given", { dir: "auto", tabindex: 0 }, text) : h("p.muted", "Nothing."),
  ];
  return [
    title("Preview", "What an agent would be given now. Looking changes nothing."),
    form("preview", field("Agent", options("agent", setup.hosts.map((one) => one.name), host.name)),
      field("Project", options("project", Object.keys(projects.entries), project, "None")),
      h("label.wide", "Try a prompt", h("input", { name: "prompt", value: prompt, autocomplete: "off" })),
      h("button.primary", "Show")),
    turn && [given("With this prompt", turn), notices(turn.degraded),
      turn.text && h("p.muted", "A conversation that was given one of these lines already does not get it again.")],
    given("At the start", start),
    h("h2", "Beliefs left out"),
    !host.beliefs ? h("p.muted", `${host.name} loads MEMORY.md itself, so memsvc does not repeat it.`)
      : references(`${count(start.left_out.length, "line")} did not fit. Search still finds them, and a pin puts one first.`,
        start.left_out) || h("p.muted", "None. Every belief that holds here is in the text."),
  ];
}
