// Picks from OpenClaw's messages what was said in one turn, and by whom.

const TIME_PREFIX = /^\s*\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] */;
// OpenClaw's labelled blocks hold metadata, quotations and other people's messages.
const TRAILING_CONTEXT = /^Context: ⟦openclaw:ctx⟧$[^]*/m;
const CONTEXT_BLOCK = /^.*⟦openclaw:ctx⟧\n(?:```json\n[^]*?\n```$|(?:.+\n?)*)/gm;
const ROOM_HISTORY = /^\[Chat messages since your last reply[^]*^\[Current message[^\]\n]*\]$/m;

/** The words of a message, without what OpenClaw put around them. */
export function spokenText(content) {
  const parts = Array.isArray(content) ? content : [{ type: "text", text: content ?? "" }];
  const text = parts.flatMap((part) => (part?.type === "text" ? [part.text] : [])).join("\n");
  const hostText = [TIME_PREFIX, TRAILING_CONTEXT, CONTEXT_BLOCK, ROOM_HISTORY, TIME_PREFIX];
  return hostText.reduce((rest, pattern) => rest.replace(pattern, ""), text).trim();
}

/**
 * The messages of the turn that began at `startedAt`, ready to flush.
 * Events carry the whole history, in which nothing marks an earlier heartbeat.
 */
export function turnSince(startedAt, messages, isRoom) {
  const isReply = (message) => message?.role === "assistant" && message.timestamp >= startedAt;
  const firstReply = messages.findIndex(isReply);
  const before = firstReply < 0 ? messages : messages.slice(0, firstReply);
  const prompt = before.findLastIndex((message) => message?.role === "user" && !message.runtimeContextCarrier);
  // A compaction within the turn may have taken its prompt.
  const start = prompt < 0 ? before.length : prompt;
  return messages.slice(start).flatMap((message) => toFlush(message ?? {}, isRoom));
}

function toFlush(message, isRoom) {
  const { role, content, timestamp, toolCallId, toolName, isError, __openclaw: sender } = message;
  if (role === "user") {
    if (message.runtimeContextCarrier) return [];
    // Another session or the host itself may send a message in the user's place.
    const origin = message.provenance?.kind ?? "external_user";
    if (origin !== "external_user") return [{ role: "external", name: origin, content: spokenText(content), timestamp }];
    const isOther = isRoom && sender?.senderIsOwner !== true;
    const name = isOther ? (sender?.senderName ?? sender?.senderId) : undefined;
    const speaker = isOther ? { role: "external", name, sender: sender?.senderId } : { role: "user" };
    return [{ ...speaker, content: spokenText(content), timestamp }];
  }
  if (isRoom) {
    // A reply may repeat what a stranger claimed, so it is trusted no more than they are.
    return role === "assistant" ? [{ role: "external", name: role, content: spokenText(content), timestamp }] : [];
  }
  if (role !== "assistant" && role !== "toolResult") return [];
  // Images and reasoning are large, and a flush does not read them.
  const kept = Array.isArray(content) ? content.filter((part) => ["text", "toolCall"].includes(part?.type)) : content;
  return [{ role, content: kept ?? "", timestamp, toolCallId, toolName, isError }];
}
