// The tools that the model calls. None throws: a failure is a reply that says what to do.

import { CITED, DEFINITIONS, HABITUAL_MIN_SCORE, MAX_HITS, SEARCH_TOKENS } from "./definitions.js";
import { getFailure, getReply, searchFailure, searchReply } from "./replies.js";

const isGiven = (value) => String(value ?? "").trim() !== "";

// definitions.js has each tool's description and arguments. `aboutReply` explains this plugin's own reply shape.
export const TOOLS = {
  memory_search: {
    label: "Memory Search",
    aboutReply: "memory_get opens the ids in more. If the reply has disabled=true, say that you could not check.",
    async run(ask, { query, rewordings, maxResults, minScore, corpus, types, task, project, since, until, toolTraffic }) {
      const options = {
        rewording: listOf(rewordings).map((text) => required("rewordings", text)),
        limit: isGiven(maxResults) && Math.min(maxResults, MAX_HITS),
        "max-tokens": isGiven(maxResults) && SEARCH_TOKENS,
        "min-score": isGiven(minScore) && !(minScore > 0 && minScore <= HABITUAL_MIN_SCORE) && minScore,
        path: corpus === "sessions" && "journal",
        type: listOf(types).flatMap((type) => required("types", type).split(/\s*,\s*/)),
        "only-project": isGiven(project) && required("project", project),
        task: isGiven(task) && required("task", task),
        since: isGiven(since) && required("since", since),
        until: isGiven(until) && required("until", until),
        "tool-traffic": String(toolTraffic) === "true",
      };
      return searchReply(await ask("search", options, required("query", query)), options["min-score"]);
    },
    refused: (reason) => searchFailure(reason, reason, "Answer without memory. Do not retry in this session."),
    failed: ({ message, status }) =>
      status === 2
        ? searchFailure(message, "The search was not run.", "Correct the arguments and search again.")
        : searchFailure(message, "Memory is unavailable.", "Go on without it. The owner can run `memsvc status`."),
  },

  memory_get: {
    label: "Memory Get",
    aboutReply: "nextFrom continues a long one.",
    async run(ask, { path, from, lines }) {
      const cited = required("path", path).match(CITED);
      if (cited && !isGiven(from) && !isGiven(lines)) {
        from = Number(cited[1]);
        lines = Math.max(Number(cited[2] ?? from) - from, 0) + 1;
      }
      const options = { from: isGiven(from) ? from : 1, lines: isGiven(lines) ? lines : 120, readable: true };
      return getReply(await ask("get", options, path.split("#L")[0]));
    },
    refused: (reason, { path }) => getFailure(path, reason, true),
    failed: ({ message }, { path }) => getFailure(path, message),
  },

  memory_remember: {
    label: "Memory Remember",
    aboutReply:
      "Check the reply's status. If yours replaces a note in its conflicts or similar, " +
      "call again with that note's id as supersedes.",
    run(ask, { text, type, source, durable, supersedes }, { agent, isIncognito }) {
      if (isIncognito) return this.refused("Nothing is saved from an incognito session.");
      const options = {
        agent,
        durable: durable === true,
        type: type || undefined,
        source: source || undefined,
        supersedes: supersedes || undefined,
      };
      return ask("remember", options, required("text", text));
    },
    refused: (reason) => ({ status: "rejected", reason }),
    failed: ({ message }) => ({ status: "error", error: message, warning: "It may not have been saved." }),
  },
};

export function toolFor(name, memsvc, currentAccess) {
  const tool = TOOLS[name];

  async function answer(args, signal) {
    const access = currentAccess();
    if (access.refusal) return tool.refused(access.refusal, args);
    try {
      return await tool.run((verb, options, text) => memsvc.ask(verb, options, text, signal), args, access);
    } catch (error) {
      return tool.failed(error, args);
    }
  }

  return {
    name,
    label: tool.label,
    description: `${DEFINITIONS[name].description} ${tool.aboutReply}`,
    parameters: DEFINITIONS[name].parameters,
    async execute(_callId, args, signal) {
      const known = DEFINITIONS[name].parameters.properties;
      const ignored = Object.keys(args ?? {}).filter((key) => !(key in known) && key !== "corpus");
      const details = { ...(await answer(args ?? {}, signal)), ...(ignored.length > 0 && { ignored }) };
      return { content: [{ type: "text", text: JSON.stringify(details) }], details };
    },
  };
}

/** Models send a list as JSON in a string, or one item without the list. */
function listOf(value) {
  try {
    if (typeof value === "string" && value.trim().startsWith("[")) value = JSON.parse(value);
  } catch {
    // It is one item that starts with a bracket.
  }
  return [value ?? []].flat().filter(isGiven);
}

function required(name, value) {
  if (typeof value === "string" && value.trim() && !value.includes("\0")) return value;
  throw Object.assign(new Error(`${name}: must be text that is not empty and has no NUL character`), { status: 2 });
}
