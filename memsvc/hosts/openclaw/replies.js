// memsvc's answers in the shapes that OpenClaw's own memory tools have.

const SNIPPET_CHARS = 700;
const EXCERPT_CHARS = 12_000;

export function searchReply({ results, degraded }) {
  const reply = { results: results.map(hitOf), provider: "memsvc", citations: "auto" };
  return degraded.length ? { ...reply, partial: true, warning: degraded.join(" ") } : reply;
}

function hitOf({ id, path, start_line: startLine, end_line: endLine, score, snippet, date, type, source }) {
  const citation = `${path}#L${startLine}${endLine > startLine ? `-L${endLine}` : ""}`;
  const shown = snippet.length > SNIPPET_CHARS ? `${cut(snippet, SNIPPET_CHARS - 1)}…` : snippet;
  return {
    path,
    startLine,
    endLine,
    score,
    snippet: `${shown}\n\nSource: ${citation}`,
    source: "memory",
    corpus: "memory",
    citation,
    id,
    date,
    type,
    saidBy: source,
  };
}

export function searchFailure(error, warning, action) {
  return { results: [], disabled: true, unavailable: true, error, warning, action };
}

export function getReply({ path, text, start_line: from, end_line: last, total_lines: total }) {
  const reply = { status: "ok", path, text, from, lines: Math.max(last - from + 1, 0) };
  if (text.length > EXCERPT_CHARS) {
    const lineEnd = text.lastIndexOf("\n", EXCERPT_CHARS);
    if (lineEnd < 0) {
      const notice = `[Line ${from} is cut at ${EXCERPT_CHARS} characters. Read the file for the rest.]`;
      return { ...reply, text: `${cut(text, EXCERPT_CHARS)}\n\n${notice}`, lines: 1, truncated: true };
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
