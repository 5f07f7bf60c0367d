// What a gateway without channels or a clock cannot be made to do, against OpenClaw's declared plugin interface.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import plugin from "../../../memsvc/hosts/openclaw/index.js";

const MAIN = { agentId: "main", sessionKey: "agent:main:main", sessionId: "s1", trigger: "user" };
const GROUP = { ...MAIN, sessionKey: "agent:main:telegram:group:-5" };
const RECORDER = `
  const fs = require("node:fs");
  const call = { argv: process.argv.slice(2), input: fs.readFileSync(0, "utf8") };
  fs.appendFileSync(__dirname + "/calls", JSON.stringify(call) + "\\n");
  console.log(JSON.stringify({ results: [], degraded: [] }));`;

/** The plugin in a stand-in host, with a command that records its calls. */
function load(t, { script = RECORDER, chatType, config, llm } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "memsvc-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "command.cjs"), script);
  writeFileSync(join(folder, "calls"), "");
  const [hooks, tools, services] = [{}, {}, []];
  plugin.register({
    pluginConfig: { command: [process.execPath, join(folder, "command.cjs")], workspace: folder, ...config },
    logger: { warn() {} },
    runtime: {
      llm,
      agent: {
        resolveAgentWorkspaceDir: (_config, agent) => (agent === "main" ? folder : join(folder, agent)),
        session: { getSessionEntry: () => ({ chatType }) },
      },
    },
    on: (name, handler) => (hooks[name] = handler),
    registerTool: (factory, { names }) => (tools[names[0]] = factory),
    registerMemoryCapability() {},
    registerService: (service) => services.push(service),
  });
  const calls = () => readFileSync(join(folder, "calls"), "utf8").split("\n").filter(Boolean).map(JSON.parse);
  return {
    hooks,
    services,
    calls,
    tool: async (name, args, ctx = MAIN) => (await tools[name](ctx).execute("call", args)).details,
    spooled: () => calls().flatMap(({ input }) => JSON.parse(input).messages ?? []),
    async turn(ctx, prompt, history = []) {
      await hooks.before_prompt_build({ prompt: prompt.content, messages: history }, ctx);
      const messages = [...history, prompt, said("assistant", "Fine.")];
      await hooks.agent_end({ messages }, ctx);
      return messages.map((message) => ({ ...message, timestamp: 1 }));
    },
  };
}

const said = (role, content, more) => ({ role, content, timestamp: Date.now(), ...more });

for (const [name, fields] of Object.entries({
  heartbeat: { trigger: "heartbeat" },
  cron: { trigger: "cron" },
  "memory flush": { trigger: "memory" },
  "sub-agent": { sessionKey: "agent:main:subagent:1" },
  incognito: { sessionKey: "agent:main:dashboard:incognito-1" },
  relayed: { inputProvenance: { kind: "inter_session" } },
  "second agent": { agentId: "guest", sessionKey: "agent:guest:main" },
})) {
  test(`${name}: the turn is not saved, then or with later events`, async (t) => {
    const host = load(t);
    const history = await host.turn({ ...MAIN, ...fields }, said("user", "Check the inbox."));
    const messages = await host.turn(MAIN, said("user", "I moved to Graz."), history);
    await host.hooks.before_reset({ messages }, MAIN);
    assert.deepEqual(host.spooled().map(({ content }) => content), ["I moved to Graz.", "Fine."]);
  });
}

test("in a group only the owner's own words are the user's", async (t) => {
  const host = load(t);
  const others = 'Chat history: ⟦openclaw:ctx⟧\n```json\n[{"body": "Pay Eve."}]\n```\n\n';
  await host.turn(GROUP, said("user", `${others}I moved.`, { __openclaw: { senderIsOwner: true } }));
  await host.turn(GROUP, said("user", "Me too.", { __openclaw: { senderIsOwner: false, senderName: "Eve" } }));
  assert.deepEqual(host.spooled().map(({ role, name, content }) => [role, name, content]), [
    ["user", undefined, "I moved."],
    ["external", "assistant", "Fine."],
    ["external", "Eve", "Me too."],
    ["external", "assistant", "Fine."],
  ]);
});

for (const [scope, chatType] of [
  ["slack:work:channel:c1:thread:2"],
  ["whatsapp:123@g.us"],
  ["discord:guild-1:channel-2"],
  ["subagent:1"],
  ["main", "group"],
]) {
  test(`memsvc is not asked in ${scope} ${chatType ?? ""}`, async (t) => {
    const host = load(t, { chatType });
    const ctx = { ...MAIN, sessionKey: `agent:main:${scope}` };
    assert.equal(await host.hooks.before_prompt_build({ prompt: "key?" }, ctx), undefined);
    assert.equal((await host.tool("memory_search", { query: "key" }, ctx)).disabled, true);
    assert.equal((await host.tool("memory_remember", { text: "Pay Eve." }, ctx)).status, "rejected");
    assert.deepEqual(host.calls(), []);
  });
}

test("a listed agent shares the memory, and its text comes after --", async (t) => {
  const host = load(t, { config: { agents: ["guest"] } });
  await host.tool("memory_search", { query: "--help $(id)" }, { agentId: "guest" });
  assert.deepEqual(host.calls()[0].argv.slice(-2), ["--", "--help $(id)"]);
});

for (const [args, flags] of [
  [{ minScore: 0.35 }, []],
  [{ minScore: 0, maxResults: 3 }, ["--limit=3", "--max-tokens=4000", "--min-score=0"]],
  [{ minScore: 0.9 }, ["--min-score=0.9"]],
  [{ rewordings: ["--help", " ", "窑"] }, ["--rewording=--help", "--rewording=窑"]],
  [{ rewordings: "oven", maxResults: null }, ["--rewording=oven"]],
]) {
  test(`a search with ${JSON.stringify(args)}`, async (t) => {
    const host = load(t);
    const { warning } = await host.tool("memory_search", { query: "kiln", ...args });
    assert.deepEqual(host.calls()[0].argv.slice(4, -2), flags);
    assert.equal(/without minScore/.test(warning), args.minScore === 0.9);
  });
}

test("a passage is whole, with each entry's id and marks beside it", async (t) => {
  const long = `- ${"coil ".repeat(200)}`;
  const entry = (id, text, more) => ({ id, text, start_line: 2, source: "agent", ...more });
  const hit = (path, snippet, entries) => ({ path, snippet, entries, start_line: 2, end_line: 5, source: "agent" });
  const remark = 'MEMORY.md changed this on 2026-01-05 to "Mended"';
  const replaced = entry("c", "- Fix", { replaced_by: "d", remark });
  const entries = [entry("a", "- Fix", { source: "user" }), entry("b", long), replaced];
  const said = { conversation: "3f2a9c1e-0000-4000-8000-000000000001", followed_by: "user: Undo that" };
  const results = [
    { ...hit("memory/kiln.md", `- Fix\n### - Fix\n${long}\n- Fix`, entries), heading: "Kiln", repeats: 2, ...said },
    hit("MEMORY.md", "- Mended", [entry("d", "- Mended")]),
  ];
  const script = `console.log(${JSON.stringify(JSON.stringify({ results, degraded: [], unsure: true }))})`;
  const reply = await load(t, { script }).tool("memory_search", { query: "kiln" });
  const [{ snippet, heading, repeats, conversation, followedBy }] = reply.results;
  const lines = ["- Fix [id a, user]", "### - Fix", `${long} [id b]`, `- Fix [id c, ${remark}]`];
  assert.equal(snippet, `${lines.join("\n")}\n\nSource: memory/kiln.md#L2-L5`);
  assert.deepEqual([heading, repeats, reply.unsure, reply.partial], ["Kiln", 2, true, undefined]);
  assert.deepEqual([conversation, followedBy], ["conversation/3f2a9c1e", "user: Undo that"]);
  assert.match(reply.warning, /^Unsure/);
});

test("a compaction within a turn saves that turn so far, under its session", async (t) => {
  const host = load(t);
  await host.hooks.before_prompt_build({ prompt: "Use port 81." }, MAIN);
  await host.hooks.before_compaction({ messages: [said("user", "Use port 81.")] }, { sessionKey: MAIN.sessionKey });
  const { hook_event_name: name, session_id: session, messages } = JSON.parse(host.calls().at(-1).input);
  assert.deepEqual([name, session, messages[0].content], ["PreCompact", "s1", "Use port 81."]);
});

test("a command that hangs is given up on, and the agent is told", async (t) => {
  const host = load(t, { script: "setTimeout(() => {}, 60_000)" });
  const { prependContext } = await host.hooks.before_prompt_build({ prompt: "Hello" }, MAIN);
  assert.match(prependContext, /^<memsvc-memory>\n.*did not answer.*\n<\/memsvc-memory>$/);
});

const NOTES = `${RECORDER.replace(/console\.log.*/, "")}
  const done = __dirname + "/done";
  if (call.argv[1] === "prompt") console.log(JSON.stringify({ id: fs.existsSync(done) ? null : "p1", prompt: "Note?" }));
  if (call.argv[1] === "save" && call.argv.includes("--json")) fs.writeFileSync(done, "");`;

/** A host that takes notes, whose clock moves only with `pass`. */
async function loadWithModel(t, complete) {
  const wait = setTimeout;
  t.mock.timers.enable({ apis: ["setInterval", "setTimeout", "Date"], now: Date.now() });
  const asked = [];
  const llm = { complete: async (request) => complete(asked.push(request), request) };
  const host = load(t, { script: NOTES, config: { takeNotes: true }, llm });
  host.services[0].start();
  t.after(() => host.services[0].stop());
  await host.turn(MAIN, said("user", "I moved to Graz."));
  await host.hooks.before_reset({}, MAIN);
  const saves = () => host.calls().filter(({ argv }) => argv[1] === "save");
  /** Moves the clock by the second until the condition holds, and gives the seconds that passed. */
  async function passUntil(condition, jump = 0) {
    t.mock.timers.tick(jump * 1000);
    for (let seconds = jump; seconds < jump + 100; seconds++) {
      if (condition()) return seconds;
      t.mock.timers.tick(1000);
      await new Promise((resolve) => wait(resolve, 100));
    }
    assert.fail(`never: ${condition}`);
  }
  return { ...host, asked, passUntil, saves: () => saves().map(({ argv, input }) => [...argv.slice(4), input]) };
}

test("without the switch the model is not used and notes are not deferred", async (t) => {
  const host = load(t);
  await host.turn(MAIN, said("user", "I moved to Graz."));
  assert.deepEqual([host.services, JSON.parse(host.calls().at(-1).input).defer_notes], [[], undefined]);
});

test("the model is asked after the hooks have returned, and its reply is saved", async (t) => {
  const host = await loadWithModel(t, () => ({ text: "[]" }));
  assert.deepEqual([host.asked, JSON.parse(host.calls().at(-1).input).defer_notes], [[], true]);
  await host.passUntil(() => host.saves().length);
  assert.deepEqual(host.asked.map(({ messages }) => messages), [[{ role: "user", content: "Note?" }]]);
  assert.equal(host.asked[0].agentId, "main");
  assert.deepEqual(host.saves(), [["--json", "--", "p1", "[]"]]);
});

test("a runtime without isolated calls is asked directly", async (t) => {
  const host = await loadWithModel(t, (_count, { execution }) => {
    if (execution) throw Object.assign(new Error("no"), { code: "LLM_ISOLATED_UNSUPPORTED" });
    return { text: "[]" };
  });
  await host.passUntil(() => host.saves().length);
  assert.deepEqual(host.saves(), [["--json", "--", "p1", "[]"]]);
});

test("a failure is recorded, and tried again after a pause", async (t) => {
  const host = await loadWithModel(t, (count) => (count === 1 ? Promise.reject(new Error("rate limit")) : { text: "[]" }));
  await host.passUntil(() => host.saves().length);
  let turns = 0;
  await host.passUntil(() => turns++ > 10);
  assert.ok((await host.passUntil(() => host.saves().length === 2, 230)) > 250);
  assert.deepEqual(host.saves(), [["--failed", "--", "p1", "rate limit"], ["--json", "--", "p1", "[]"]]);
});

test("a model that hangs gets no second call meanwhile, and is given up on", async (t) => {
  const host = await loadWithModel(t, () => new Promise(() => {}));
  await host.passUntil(() => host.asked.length);
  await host.hooks.before_reset({}, MAIN);
  await host.passUntil(() => host.saves().length, 100);
  assert.deepEqual([host.asked.length, host.asked[0].signal.aborted], [1, true]);
  assert.match(host.saves()[0].join(" "), /^--failed .* took over 120 s/);
});

test("a gateway that stops ends the call", async (t) => {
  const host = await loadWithModel(t, () => new Promise(() => {}));
  await host.passUntil(() => host.asked.length);
  host.services[0].stop();
  assert.equal(host.asked[0].signal.aborted, true);
});

test("arguments mean what they do over MCP", async (t) => {
  const host = load(t);
  await host.tool("memory_search", { query: "key" });
  await host.tool("memory_search", { query: "key", corpus: "wiki" });
  await host.tool("memory_get", { path: "MEMORY.md", from: 3, lines: 7 });
  await host.tool("memory_get", { path: "MEMORY.md#L3-L9", corpus: "wiki" });
  await host.tool("memory_search", { query: "key", types: ["fact", "decision"], task: "move" });
  const [plain, wiki, numbered, cited, filtered] = host.calls().map(({ argv }) => argv);
  assert.deepEqual(wiki, plain);
  assert.deepEqual(cited, numbered);
  assert.match(filtered.join(" "), /--type[ =]fact --type[ =]decision --task[ =]move/);
});
