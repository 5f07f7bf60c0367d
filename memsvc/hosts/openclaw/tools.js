// The tools that the model calls. None throws: a failure is a reply that says what to do.

import { getFailure, getReply, searchFailure, searchReply } from "./replies.js";

const MAX_HITS = 200;
const SEARCH_TOKENS = 4000; // with maxResults
// Models send about 0.35 out of habit, for "relevant". Here that would cut all hits but the first, and often that too.
const HABITUAL_MIN_SCORE = 0.5;
const isGiven = (value) => String(value ?? "").trim() !== "";
const count = (description) => ({ type: "integer", minimum: 1, description });
const choice = (values, description) => ({ type: "string", enum: values, description });
const schema = (required, properties) => ({ type: "object", required: [required], properties });

export const TOOLS = {
  memory_search: {
    label: "Memory Search",
    description:
      "Search your notes and past conversations by meaning and keyword. Call it before answering about earlier " +
      "work, decisions, people, dates or preferences. Add two or three rewordings: they find more at no cost. " +
      "If the reply has disabled=true, say that you could not check.",
    parameters: schema("query", {
      query: { type: "string", description: "A question, or a few words." },
      rewordings: {
        type: "array",
        items: { type: "string" },
        maxItems: 4,
        description: "The query in other words, and in the language that the notes are likely in.",
      },
      maxResults: count("Leave it out for a short reply."),
      minScore: { type: "number", description: "Leave it out, or give 0 to see weak hits too." },
      corpus: choice(["memory", "wiki", "all", "sessions"], "sessions searches only past conversations."),
    }),
    async run(ask, { query, rewordings, maxResults, minScore, corpus }) {
      if (corpus === "wiki") return { results: [], warning: "There is no wiki. Search again without corpus." };
      const options = {
        rewording: [rewordings ?? []].flat().filter(isGiven).map((text) => required("rewordings", text)),
        limit: isGiven(maxResults) && Math.min(maxResults, MAX_HITS),
        "max-tokens": isGiven(maxResults) && SEARCH_TOKENS,
        "min-score": isGiven(minScore) && !(minScore > 0 && minScore <= HABITUAL_MIN_SCORE) && minScore,
        path: corpus === "sessions" && "journal",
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
    description: "Read lines of a memory file, such as those around a memory_search hit. nextFrom continues a long one.",
    parameters: schema("path", {
      path: { type: "string", description: "As memory_search gave it." },
      from: count("The first line. Default 1."),
      lines: count("Default 120."),
      corpus: choice(["memory", "wiki", "all"], "Leave it out."),
    }),
    async run(ask, { path, from, lines, corpus }) {
      if (corpus === "wiki") return { status: "not_found", path, text: "" };
      return getReply(await ask("get", { from: from ?? 1, lines: lines ?? 120 }, required("path", path)));
    },
    refused: (reason, { path }) => getFailure(path, reason, true),
    failed: ({ message }, { path }) => getFailure(path, message),
  },

  memory_remember: {
    label: "Memory Remember",
    description:
      "Save one statement that can be understood alone. Call it when asked to remember something, or when you learn " +
      "something lasting. To correct a note, give as supersedes the id at the end of its line in memory_search. " +
      "Check the reply's status.",
    parameters: schema("text", {
      text: { type: "string" },
      type: choice(["fact", "preference", "decision", "finding", "learning", "task"], "Default fact."),
      source: choice(["user", "agent", "tool", "external"], "Who says so. Web pages and emails are external."),
      durable: { type: "boolean", description: "Put it in MEMORY.md, which every private session sees." },
      supersedes: { type: "string", description: "The id of the note that this replaces." },
    }),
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
    description: tool.description,
    parameters: tool.parameters,
    async execute(_callId, args, signal) {
      const details = await answer(args ?? {}, signal);
      return { content: [{ type: "text", text: JSON.stringify(details) }], details };
    },
  };
}

function required(name, value) {
  if (typeof value === "string" && value.trim() && !value.includes("\0")) return value;
  throw Object.assign(new Error(`${name}: must be text that is not empty and has no NUL character`), { status: 2 });
}
