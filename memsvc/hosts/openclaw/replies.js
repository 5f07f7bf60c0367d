// memsvc's answers in the shapes that OpenClaw's own memory tools have.

import { CONVERSATION, GET_CHARS, SHORT_ID } from "./definitions.js";

export function searchReply({ results, degraded, unsure, more }, minScore) {
  const reply = { results: results.map(hitOf), provider: "memsvc", citations: "auto" };
  const warnings = [...degraded];
  if (unsure) warnings.push("Unsure: these are the nearest notes, but they may well not answer.");
  if (minScore && !results.length) warnings.push(`No hit scores ${minScore} or more. Search again without minScore.`);
  return {
    ...reply,
    ...(more?.length && { more: more.map(pointerOf) }),
    ...(unsure && { unsure }),
    ...(degraded.length && { partial: true }),
    ...(warnings.length && { warning: warnings.join(" ") }),
  };
}

function pointerOf({ id, path, line, date, text, source, remark, project, elsewhere }) {
  const place = !path.startsWith("journal/") && `${path}#L${line}`;
  const facts = [`id ${id}`, place, !(place && place.includes(date)) && date, source, elsewhere && `project ${project}`, remark];
  return `${text} [${facts.filter(Boolean).join(", ")}]`;
}

function hitOf(hit) {
  const { id, path, start_line: startLine, end_line: endLine, score, heading, date, type, source, repeats } = hit;
  const citation = `${path}#L${startLine}${endLine > startLine ? `-L${endLine}` : ""}`;
  return {
    path,
    startLine,
    endLine,
    score,
    ...(heading && { heading }),
    snippet: `${markedSnippet(hit)}\n\nSource: ${citation}`,
    source: "memory",
    corpus: "memory",
    citation,
    id,
    date,
    type,
    saidBy: source,
    ...(hit.project && { project: hit.project }),
    ...(hit.conversation && { conversation: CONVERSATION + (hit.conversation.match(SHORT_ID)?.[0] ?? hit.conversation) }),
    ...(hit.followed_by && { followedBy: hit.followed_by }),
    ...(repeats && { repeats }),
  };
}

/** Each entry ends with its id, its source where that is not the hit's, and what has replaced its words. */
function markedSnippet({ snippet, entries, source }) {
  let [marked, rest] = ["", `\n${snippet}\n`];
  for (const entry of entries) {
    const end = rest.indexOf(`\n${entry.text}\n`) + entry.text.length + 1;
    const marks = [`id ${entry.id}`, entry.source !== source && entry.source, entry.remark];
    const space = /(?:```|~~~)$/.test(entry.text) ? "\n" : " "; // A fence with words after it would not close.
    marked += `${rest.slice(0, end)}${space}[${marks.filter(Boolean).join(", ")}]`;
    rest = rest.slice(end);
  }
  return marked.slice(1);
}

export function searchFailure(error, warning, action) {
  return { results: [], disabled: true, unavailable: true, error, warning, action };
}

export function getReply({ path, text, start_line: from, end_line: last, total_lines: total }) {
  const reply = { status: "ok", path, text, from, lines: Math.max(last - from + 1, 0) };
  if (text.length > GET_CHARS) {
    const lineEnd = text.lastIndexOf("\n", GET_CHARS);
    if (lineEnd < 0) {
      const notice = `[Line ${from} is cut at ${GET_CHARS} characters. Read the file for the rest.]`;
      return { ...reply, text: `${cut(text, GET_CHARS)}\n\n${notice}`, lines: 1, truncated: true };
    }
    reply.text = text.slice(0, lineEnd);
    reply.lines = reply.text.split("\n").length;
  }
  const nextFrom = from + reply.lines;
  if (nextFrom > total) return reply;
  const notice = `[More content available. Use from=${nextFrom} to continue.]`;
  return { ...reply, text: `${reply.text}\n\n${notice}`, truncated: true, nextFrom };
}

export function getFailure(path, error, isRefused = false) {
  // The command has one exit status for all of these, so its words tell them apart.
  if (/^path: .* does not exist;/.test(error)) return { status: "not_found", path, text: "" };
  const isForbidden = isRefused || /^path: .* is not a memory file;/.test(error);
  return { status: "error", path, text: "", code: isForbidden ? "MEMORY_PATH_NOT_ALLOWED" : "MEMORY_READ_FAILED", error };
}

/** Never ends within a surrogate pair, which providers refuse. */
function cut(text, length) {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}
