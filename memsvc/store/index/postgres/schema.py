"""The PostgreSQL index's tables, and how values are written in them.

Whatever comes from a file is `bytea`, since `text` holds no NUL and depends on the database's encoding.
"""

import hashlib
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import psycopg
from psycopg import sql

from memsvc.errors import StorageError
from memsvc.models.embedder import Vectors

Connection = psycopg.Connection[Any]

# An older format is rebuilt from the files. Raise this when the tables or the terms change.
FORMAT = 6
SCHEMA = "memsvc_index"
TABLES = ("workspaces", "files", "texts", "entries", "postings", "vectors", "spare_vectors")
_MARK = "memsvc format "
# An index starts with `workspace` only if a whole workspace is read through it. The planner could otherwise take
# it for any query of a workspace that its statistics have not seen yet.
_TABLES = """
CREATE TABLE workspaces (
    workspace uuid PRIMARY KEY, root bytea NOT NULL, instance text NOT NULL,
    files bigint NOT NULL DEFAULT 0, vectors bigint NOT NULL DEFAULT 0, last_text integer NOT NULL DEFAULT 0,
    vector_set text NOT NULL DEFAULT '', model bytea NOT NULL DEFAULT '', rules bytea, probe bytea,
    vector_sum bytea, vector_count bigint NOT NULL DEFAULT 0
);
CREATE TABLE files (
    workspace uuid, file bytea, path bytea NOT NULL, stamp bytea NOT NULL, digest bytea NOT NULL, problem bytea,
    warnings bytea NOT NULL, version bigint NOT NULL, size integer NOT NULL, traits bytea NOT NULL,
    PRIMARY KEY (workspace, file)
);
CREATE TABLE texts (
    workspace uuid, id integer, hash bytea NOT NULL, length integer NOT NULL,
    urgency integer,  -- NULL once it has its vectors
    context bytea NOT NULL, body bytea NOT NULL,
    PRIMARY KEY (workspace, id), UNIQUE (hash, workspace)
);
CREATE INDEX ON texts (workspace, urgency, id) WHERE urgency IS NOT NULL;
CREATE TABLE entries (
    workspace uuid, file bytea, id_key bytea NOT NULL,
    start_line integer, end_line integer NOT NULL, id bytea NOT NULL, text_id integer NOT NULL,
    section integer NOT NULL, day integer NOT NULL, type integer NOT NULL, source integer NOT NULL,
    importance integer NOT NULL, heading bytea NOT NULL, snippet bytea NOT NULL, gap bytea NOT NULL,
    project bytea NOT NULL, session bytea NOT NULL,
    PRIMARY KEY (file, workspace, start_line)
);
CREATE INDEX ON entries (text_id, workspace);
CREATE INDEX ON entries (id_key, workspace);
CREATE TABLE postings (workspace uuid NOT NULL, term bytea NOT NULL, text_id integer NOT NULL, count integer NOT NULL);
CREATE INDEX ON postings (term, workspace) INCLUDE (text_id, count);
CREATE INDEX ON postings (text_id, workspace);
CREATE TABLE vectors (
    workspace uuid, version bigint, text_id integer NOT NULL, vector {pgvector}.vector NOT NULL,
    PRIMARY KEY (workspace, version)
);
CREATE INDEX ON vectors (text_id, workspace);
-- The vectors of texts that just went away, so that a rename or a checkout embeds nothing.
CREATE TABLE spare_vectors (
    workspace uuid, hash bytea, version bigint, since timestamptz NOT NULL, vector {pgvector}.vector NOT NULL,
    PRIMARY KEY (workspace, hash, version)
);
CREATE FUNCTION distance({pgvector}.vector, {pgvector}.vector) RETURNS float8 LANGUAGE sql IMMUTABLE
    AS 'SELECT {pgvector}.cosine_distance($1, $2)';
-- ANALYZE would copy samples of these into pg_statistic, where they would outlive a forgotten note.
ALTER TABLE files ALTER problem SET STATISTICS 0, ALTER warnings SET STATISTICS 0, ALTER traits SET STATISTICS 0;
ALTER TABLE texts ALTER context SET STATISTICS 0, ALTER body SET STATISTICS 0, ALTER hash SET STATISTICS 0;
ALTER TABLE entries ALTER heading SET STATISTICS 0, ALTER snippet SET STATISTICS 0, ALTER gap SET STATISTICS 0;
ALTER TABLE postings ALTER term SET STATISTICS 0;
ALTER TABLE vectors ALTER vector SET STATISTICS 0;
ALTER TABLE spare_vectors ALTER vector SET STATISTICS 0, ALTER hash SET STATISTICS 0;
"""


def prepare(db: Connection) -> None:
    """Make the tables if they are missing or of an older format, and point the connection at them alone."""
    if _stored_format(db) != FORMAT:
        # A session's lock, so that the next statement sees what its last holder made. An error ends the session.
        db.execute("SELECT pg_advisory_lock(%s)", [lock_key("schema")])
        if (stored := _stored_format(db)) > FORMAT:
            raise StorageError("the PostgreSQL index was made by a newer memsvc; upgrade this one")
        if stored < FORMAT:
            with db.transaction():
                _create(db)
        db.execute("SELECT pg_advisory_unlock(%s)", [lock_key("schema")])
    db.execute(f"SET search_path = {SCHEMA}")


def _stored_format(db: Connection) -> int:
    """0 if there is no index."""
    query = (
        "SELECT obj_description(oid, 'pg_namespace'), (SELECT count(*) FROM pg_tables WHERE schemaname = nspname"
        " AND tablename = ANY(%s)) FROM pg_namespace WHERE nspname = %s"
    )
    for mark, tables in db.execute(query, [list(TABLES), SCHEMA]):
        if not (mark and mark.startswith(_MARK) and (number := mark.removeprefix(_MARK)).isdecimal()):
            raise StorageError(f"the database has a schema {SCHEMA} that memsvc did not make; rename or drop it")
        return 0 if int(number) == FORMAT and tables < len(TABLES) else int(number)
    return 0


def _create(db: Connection) -> None:
    try:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.FeatureNotSupported, psycopg.errors.UndefinedFile):
        raise StorageError(
            "the database lacks pgvector; install it, and run `CREATE EXTENSION vector` there as a superuser"
        ) from None
    query = "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'vector'"
    [(home,)] = db.execute(query).fetchall()
    db.execute(f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE; CREATE SCHEMA {SCHEMA}; SET LOCAL search_path = {SCHEMA}")
    db.execute(sql.SQL(_TABLES).format(pgvector=sql.Identifier(home)))
    db.execute(f"COMMENT ON SCHEMA {SCHEMA} IS '{_MARK}{FORMAT}'")


def packed(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def unpacked(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def packed_row(row: Sequence[Any]) -> list[Any]:
    return [packed(value) if isinstance(value, str) else value for value in row]


def unpacked_row(row: Sequence[Any]) -> list[Any]:
    return [unpacked(value) if isinstance(value, bytes) else value for value in row]


def key_of(name: str) -> bytes:
    """Stands for a path or an id, which may be too long for a B-tree."""
    return hashlib.blake2b(packed(name), digest_size=16).digest()


def lock_key(name: str) -> int:
    return int.from_bytes(key_of(f"memsvc {name}")[:8], signed=True)


def packed_vector(vector: Vectors) -> bytes:
    """pgvector's binary form: the dimension, two unused bytes, and the numbers."""
    return struct.pack(">HH", len(vector), 0) + vector.astype(">f4").tobytes()


def unpacked_vectors(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), ">f4").reshape(len(blobs), -1 if blobs else 0)[:, 1:].astype(np.float32)
