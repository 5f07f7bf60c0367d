"""What only the PostgreSQL back end has: secrets, a pool, a stored format, advisory locks and dead rows."""

import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext

import pytest
from postgres import PASSWORD, cluster, database_url, sql  # noqa: F401
from support import WordEmbedder, Workspace, eventually, finds, settled

from memsvc import ConfigError, MemsvcError, StorageError
from memsvc.config import load_settings
from memsvc.store.store import index_for

pytest.importorskip("psycopg")

from memsvc.store.index.postgres.pool import POOL_SIZE, ConnectionPool
from memsvc.store.index.postgres.schema import FORMAT, SCHEMA, TABLES


@pytest.fixture
def url(request):
    return request.getfixturevalue("database_url")


def test_a_workspace_cannot_choose_the_database(workspace):
    workspace.write("memsvc.toml", 'index_url = "postgresql://127.0.0.1/notes"')
    with pytest.raises(ConfigError, match="cannot set index_url"):
        load_settings(workspace.root)


def test_the_missing_extra_is_named(workspace, url):
    program = "import sys; sys.modules['psycopg'] = None; import memsvc; memsvc.Memory()"
    done = subprocess.run([sys.executable, "-c", program], cwd=workspace.root, capture_output=True, text=True)
    assert "ConfigError: index_url needs PostgreSQL's driver; install memsvc with the extra [postgres]" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PASSWORD, f"{PASSWORD}x", "refused the user or the password"),
        (PASSWORD, f"{PASSWORD}%zz", "malformed"),
        ("/test_", f"/{PASSWORD}", "does not exist"),
        ("postgresql:", "mysql:", "must be a URL"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(url, open_memory, monkeypatch, old, new, cause):
    monkeypatch.setenv("MEMSVC_INDEX_URL", url.replace(old, new))
    with pytest.raises(MemsvcError, match=cause) as raised:
        open_memory().status()
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_settings_and_status_hide_the_password(url, workspace, open_memory):
    assert PASSWORD not in f"{load_settings(workspace.root)} {open_memory().status()}"


def test_a_user_who_cannot_add_pgvector_is_told_and_then_needs_no_more_rights(url, workspace, open_memory, monkeypatch):
    name = url.rpartition("/")[2]
    sql(url, f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; ALTER DATABASE {name} OWNER TO {name}")
    monkeypatch.setenv("MEMSVC_INDEX_URL", url.replace("//memsvc:", f"//{name}:"))
    workspace.write("MEMORY.md", "- The heron is grey.\n")
    with pytest.raises(StorageError, match="CREATE EXTENSION vector"):
        open_memory().status()
    sql(url, "CREATE EXTENSION vector")
    assert finds(open_memory(), "heron")


def test_200_workspaces_share_a_few_connections_even_when_nested(url, tmp_path):
    roots = [Workspace(tmp_path / str(number)).root for number in range(200)]
    others = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'memsvc' AND datname = current_database()"
    with ExitStack() as stack, ThreadPoolExecutor(32) as threads:
        indexes = [stack.enter_context(closing(index_for(load_settings(root)))) for root in roots]
        assert all(threads.map(lambda index: index.leads() and index.counts().files == 0, indexes))
        eventually(lambda: 2 <= sql(url, others)[0][0] <= POOL_SIZE + 1)
        all_taken = threading.Barrier(POOL_SIZE)

        def nested(index):
            with index.reading():
                all_taken.wait(20)
                index.use_rules("new")
                return index.rules()

        assert set(threads.map(nested, indexes[:POOL_SIZE])) == {"new"}
    eventually(lambda: sql(url, others) == [(0,)])


@pytest.fixture(params=["ours", "psycopg_pool"])
def borrow_and_outcome(request, url):
    """Why memsvc has a pool of its own. Once psycopg's passes these tests, it can go."""
    if request.param == "ours":
        pool = ConnectionPool(url)
        yield lambda: pool.borrowed("SELECT 1"), nullcontext()
        pool.drain()
    else:
        library = pytest.importorskip("psycopg_pool")
        check = library.ConnectionPool.check_connection
        with library.ConnectionPool(url, min_size=POOL_SIZE, check=check, timeout=2) as pool:
            pool.wait()
            yield pool.connection, pytest.raises(library.PoolTimeout)


def test_the_first_request_after_a_restart_is_answered(url, borrow_and_outcome):
    """psycopg_pool pauses twice as long after each dead connection, so it times out on a full pool."""
    borrow, outcome = borrow_and_outcome
    with ExitStack() as stack:
        ids = [stack.enter_context(borrow()).info.backend_pid for _ in range(POOL_SIZE)]
    sql(url, "SELECT pg_terminate_backend(id, 5000) FROM unnest(%s::integer[]) AS id", ids)
    with outcome, borrow() as db:
        assert db.execute("SELECT 1").fetchone() == (1,)


def test_a_request_that_holds_a_connection_of_a_full_pool_gets_another(borrow_and_outcome):
    borrow, outcome = borrow_and_outcome
    with ExitStack() as stack:
        for _ in range(POOL_SIZE):
            stack.enter_context(borrow())
        with outcome, borrow() as db:
            assert db.execute("SELECT 1").fetchone() == (1,)


def test_a_dropped_or_older_index_is_rebuilt_and_a_newer_one_is_left(url, workspace, open_memory):
    workspace.write("MEMORY.md", "- The heron is grey.\n")
    with open_memory() as memory:
        assert finds(memory, "heron")
        for damage in (f"DROP SCHEMA {SCHEMA} CASCADE", f"DROP TABLE {SCHEMA}.texts"):
            sql(url, damage)
            assert finds(memory, "heron")
    sql(url, f"COMMENT ON SCHEMA {SCHEMA} IS 'memsvc format {FORMAT - 1}'")
    with open_memory() as memory:
        assert memory.reindex().added == ["MEMORY.md"]
    for mark, message in ((f"memsvc format {FORMAT + 1}", "newer memsvc"), ("payroll", "did not make")):
        sql(url, f"COMMENT ON SCHEMA {SCHEMA} IS '{mark}'")
        with open_memory() as memory, pytest.raises(StorageError, match=message):
            memory.status()
    assert sql(url, f"SELECT count(*) FROM {SCHEMA}.texts") == [(1,)]


def test_forgetting_leaves_no_row_sample_or_vector(url, workspace, open_memory):
    def rows_with(word):
        tables = [*(f"{SCHEMA}.{table}" for table in TABLES), "pg_stats"]
        query = "SELECT 1 FROM {} t WHERE strpos(t::text, %s) > 0"
        return {table for table in tables if sql(url, query.format(table), word.encode().hex())}

    workspace.write("MEMORY.md", "- The vault word is zanzibar.\n- The heron is grey.\n")
    memory = open_memory()
    memory.reindex()
    sql(url, "ANALYZE")
    assert rows_with("zanzibar") == {f"{SCHEMA}.{table}" for table in ("texts", "entries", "postings")}
    memory.forget(text="zanzibar")
    assert rows_with("zanzibar") == set()
    assert sql(url, f"SELECT count(*) FROM {SCHEMA}.vectors UNION ALL SELECT count(*) FROM {SCHEMA}.spare_vectors") == [
        (1,),
        (0,),
    ]
    assert sql(url, "SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'texts'") == [(1,)]


def test_a_write_waits_for_a_machine_that_the_file_lock_does_not_reach(url, workspace, open_memory):
    # Another spelling of the URL has its own connections, as another machine would.
    from memsvc.store.index.postgres.index import PostgresIndex

    memory = open_memory()
    memory.reindex()
    with closing(PostgresIndex(f"{url}?application_name=other", workspace.root)) as other, ThreadPoolExecutor() as pool:
        with other.write_lock():
            saving = pool.submit(memory.remember, "The staging database runs on MariaDB.")
            with pytest.raises(TimeoutError):
                saving.result(0.5)
            assert not list(workspace.root.glob("memory/*.md"))
        saving.result()
    assert finds(memory, "MariaDB")


def test_only_the_leader_embeds_notes_and_it_is_followed_when_it_closes(url, workspace, open_memory):
    workspace.write("memsvc.toml", "scan_seconds = 0.1")
    models = WordEmbedder(), WordEmbedder()
    first, second = map(open_memory, models)
    for memory in (first, second):
        memory.watch(local=False)
        settled(memory)
    for leader, word in ((0, "heron"), (1, "egret")):
        for number in range(30):
            workspace.write(f"memory/{word}-{number}.md", f"- The {word} has ring {number}.\n")
        second.remember(f"The {word} nests by the lake at {word}ville.")
        assert finds(second, f"{word}ville")
        assert not settled(second).search(word).degraded
        assert [any(f"The {word}" in text for text in model.documents) for model in models] == [
            not leader,
            bool(leader),
        ]
        first.close()
