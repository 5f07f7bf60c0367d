// The entry point: takes OpenClaw's memory slot and wires its events to memsvc.

import { accessRules } from "./access.js";
import { memsvcCommand } from "./command.js";
import { NoteTaker } from "./notes.js";
import { Recall, guidance } from "./recall.js";
import { Saver } from "./saver.js";
import { TOOLS, toolFor } from "./tools.js";

export default {
  id: "memsvc",
  name: "memsvc",
  kind: "memory",
  register(api) {
    const warn = (message) => api.logger.warn(`memsvc: ${message}`);
    const memsvc = memsvcCommand(api.pluginConfig);
    const accessOf = accessRules(api, warn);
    const recall = new Recall(memsvc, warn);
    const noteTaker = api.pluginConfig?.takeNotes ? new NoteTaker(memsvc, api, warn) : undefined;
    const saver = new Saver(memsvc, warn, noteTaker);
    if (noteTaker) {
      api.registerService({ id: "memsvc-notes", start: () => noteTaker.start(), stop: () => noteTaker.stop() });
    }

    // No flush plan, as every turn is saved without a hidden one. No runtime, which would drop MEMORY.md from prompts.
    api.registerMemoryCapability({
      promptBuilder: ({ availableTools, agentId, agentSessionKey }) =>
        guidance(availableTools, accessOf({ agentId, sessionKey: agentSessionKey })),
      flushPlanResolver: () => null,
    });
    for (const name of Object.keys(TOOLS)) {
      api.registerTool((ctx) => toolFor(name, memsvc, () => accessOf(ctx)), { names: [name] });
    }

    api.on("before_prompt_build", (event, ctx) => {
      const access = accessOf(ctx);
      saver.beginTurn(access);
      return access.injects ? recall.beforePrompt(event, access) : undefined;
    });
    api.on("agent_end", (event, ctx) => saver.endTurn(event, accessOf(ctx)));
    for (const [hook, name] of [["before_compaction", "PreCompact"], ["before_reset", "SessionEnd"]]) {
      api.on(hook, (event, ctx) => {
        const access = accessOf(ctx);
        recall.startOver(access);
        return saver.flush(name, event, access);
      });
    }
  },
};
