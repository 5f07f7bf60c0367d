// Decides what a session may do with the owner's memory.

import { realpathSync } from "node:fs";
import { resolve } from "node:path";

const ROOM_KINDS = ["group", "channel"];
// OpenClaw names a room in its session key. Matching anywhere in the key errs on the side of privacy.
const ROOM_KEY = /(?:^|:)(?:group|channel):|@g\.us(?::|$)|:guild-[^:]+:channel-/;
const INCOGNITO_KEY = /:incognito-[^:]+$/;

/**
 * Gives a function from a hook's or tool's context to:
 * `refusal`, why the tools may not be used, if so; `injects`; `saves`; `isRoom`; `isIncognito`; and the ids.
 */
export function accessRules(api, warn) {
  const { workspace, agents } = api.pluginConfig ?? {};
  const warned = new Set();

  function isOwnAgent(agent, ctx) {
    if (agents) return agents.includes(agent);
    // The context has no folder in some compactions, and a copy's folder in a sandbox.
    const folder = attempt(() => api.runtime.agent.resolveAgentWorkspaceDir(api.config, agent)) ?? ctx.workspaceDir;
    if (folder && workspace && realPath(folder) === realPath(workspace)) return true;
    if (!warned.has(agent)) {
      warned.add(agent);
      warn(`agent ${agent} works in ${folder}, not ${workspace}, so it has no memory; list it in "agents" to share`);
    }
    return false;
  }

  function storedChatType(agentId, sessionKey) {
    return sessionKey && attempt(() => api.runtime.agent.session.getSessionEntry({ agentId, sessionKey }).chatType);
  }

  return (ctx) => {
    const [, agentInKey, scope] = /^(?:agent:([^:]+):)?(.*)$/s.exec((ctx.sessionKey ?? "").toLowerCase());
    const agent = ctx.agentId ?? agentInKey ?? "main";
    const isOwn = isOwnAgent(agent, ctx);
    const isRoom = ROOM_KEY.test(scope) || ROOM_KINDS.includes(storedChatType(agent, ctx.sessionKey));
    // A sub-agent may have been started from a room.
    const isDelegate = /^(?:subagent|acp):/.test(scope);
    const isCron = scope.startsWith("cron:") || ctx.trigger === "cron";
    const isIncognito = INCOGNITO_KEY.test(scope);
    const isFromPerson =
      !["heartbeat", "memory"].includes(ctx.trigger) &&
      (ctx.inputProvenance?.kind ?? "external_user") === "external_user";

    let refusal;
    if (!isOwn) refusal = "This memory belongs to another agent's workspace.";
    else if (isRoom) refusal = "Private memory is not available in group chats and channels.";
    else if (isDelegate) refusal = "Private memory is not available to sub-agents.";
    return {
      agent,
      key: `${agent} ${ctx.sessionKey ?? ctx.sessionId}`,
      session: ctx.sessionId,
      refusal,
      isRoom,
      isIncognito,
      injects: !refusal && !isCron && ctx.trigger !== "memory",
      saves: isOwn && isFromPerson && !isDelegate && !isCron && !isIncognito,
    };
  };
}

function realPath(folder) {
  return attempt(() => realpathSync.native(folder)) ?? resolve(folder);
}

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
