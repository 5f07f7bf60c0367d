"""Both transports, with the SDK's own client."""

import json
import os
import subprocess
import sys

import anyio
import httpx2
import pytest
from fastapi.testclient import TestClient
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from memsvc.hosts.mcp import tools_file_text
from memsvc.hosts.mcp_stdio import TOOLS_FILE
from memsvc.server.app import create_app


async def converse(client, workspace):
    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        return ("ERROR " if result.is_error else "") + result.content[0].text

    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert {name for name, tool in tools.items() if tool.annotations.destructive_hint} == {"memory_forget"}
    assert tools["memory_search"].annotations.read_only_hint
    assert not tools["memory_remember"].annotations.read_only_hint
    assert {"query", "maxResults", "minScore"} <= set(tools["memory_search"].input_schema["properties"])

    assert "Saved in MEMORY.md" in await call("memory_remember", text="东京的网关 runs on port 8443", durable=True)
    assert (await call("memory_search", query="网关 port", maxResults=1)).startswith("MEMORY.md#L5 ")
    assert "8443" in await call("memory_get", path="MEMORY.md", **{"from": 5}, lines=1)
    cited = await call("memory_get", path="MEMORY.md#L5-L5")
    assert cited == await call("memory_get", path="MEMORY.md", **{"from": 5}, lines=1)
    assert (await call("memory_get", path="../canary.md")).startswith("ERROR path:")
    assert (await call("memory_search", query="x", maxResults=0)).startswith("ERROR maxResults:")
    assert "Preview" in await call("memory_forget", text="8443")
    assert "8443" in workspace.read("MEMORY.md")
    assert "8443" not in await call("memory_forget", text="8443", confirm=True)
    assert "8443" not in workspace.read("MEMORY.md")
    await call("memory_task_new", name="move", steps=["Copy", "Check"])
    assert "Next: step 2" in await call("memory_task_update", name="move", action="done", step=1, text="copied")
    assert "Finished step 1" in workspace.read("state/snapshots/tester.md")


def stdio_command(workspace):
    return [sys.executable, "-m", "memsvc", "mcp", "--workspace", str(workspace.root), "--agent", "tester"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_over_stdio(workspace, mode):
    async def run():
        command, *arguments = stdio_command(workspace)
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        async with Client(StdioServerParameters(command=command, args=arguments, env=environment), mode=mode) as client:
            await client.list_tools()
            assert not (workspace.root / ".memsvc").exists()  # Nothing is opened or loaded before a call.
            await converse(client, workspace)

    anyio.run(run)


def test_over_http_with_a_token(workspace, start_server):
    server = start_server(MEMSVC_TOKEN="a-long-test-token")

    async def run():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": "Bearer a-long-test-token"}, trust_env=False, timeout=60
            ) as http,
            Client(streamable_http_client(f"{server.url}/mcp?agent=tester", http_client=http)) as client,
        ):
            await converse(client, workspace)

    anyio.run(run)


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"Authorization": ""}, 401), ({"Origin": "https://example.org"}, 403), ({"Host": "example.org"}, 403), ({}, 200)],
)
def test_the_guards_stand_before_mcp(memory, headers, status):
    usual = {"Authorization": "Bearer secret", "Accept": "application/json, text/event-stream"}
    with TestClient(create_app(memory, token="secret"), base_url="http://127.0.0.1") as client:
        reply = client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=usual | headers)
    assert reply.status_code == status


def test_closing_stdin_ends_the_process(workspace):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert subprocess.run(stdio_command(workspace), input=f"{ping}\n", text=True, timeout=60).returncode == 0


def test_it_never_takes_the_current_folder_for_the_workspace(workspace):
    result = workspace.run("mcp", stdin="")
    assert (result.returncode, "--workspace" in result.stderr) == (1, True)


def test_the_listed_tools_are_the_defined_ones():
    assert TOOLS_FILE.read_text("utf-8") == tools_file_text(), "run scripts/write_plugin_tools.py"


def test_the_tools_are_listed_without_a_heavy_import_whatever_came_before(workspace):
    lines = ["{", "[]", '{"id": 1, "method": "x"}', '{"id": 2, "method": "ping", "params": 3}', '{"method": "x"}']
    lines += ['{"id": 3, "method": "initialize"}', '{"id": 4, "method": "tools/list"}']
    done = workspace.run(*stdio_command(workspace)[3:], stdin="\n".join(lines), PYTHONPROFILEIMPORTTIME="1")
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, -32601, -32602, None, None]
    assert replies[-1]["result"]["tools"][0]["name"] == "memory_search"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"json", "mcp", "pydantic", "typer", "numpy"} == {"json"}


def test_a_batch_gets_one_list_with_a_reply_for_each_request(workspace):
    save = {"id": 2, "method": "tools/call", "params": {"name": "memory_snapshot", "arguments": {"next": "Sand it"}}}
    batches = [[{"id": 1, "method": "ping"}, {"method": "x"}, save, 5, [], {"id": 3, "method": "x"}], [{"method": "x"}]]
    done = workspace.run(*stdio_command(workspace)[3:], stdin="\n".join(map(json.dumps, batches)))
    replies = json.loads(done.stdout)
    codes = [(reply["id"], reply.get("error", {}).get("code")) for reply in replies]
    assert codes == [(1, None), (2, None), (None, -32600), (None, -32600), (3, -32601)]
    assert "Sand it" in replies[1]["result"]["content"][0]["text"]
