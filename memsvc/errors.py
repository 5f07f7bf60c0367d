"""The errors that memsvc raises. Each message names the cause and the fix."""


class MemsvcError(Exception):
    """Base of every error that memsvc raises on purpose."""


class InputError(MemsvcError, ValueError):
    """An argument is malformed or past a limit."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


class NotFoundError(MemsvcError):
    """The named file or entry does not exist."""


class ForbiddenError(MemsvcError):
    """The caller may not do this: a path outside memory, or a wrong token."""


class ConfigError(MemsvcError):
    """The workspace or a setting is missing or wrong."""


class ModelError(MemsvcError):
    """A model cannot be fetched, loaded or run."""


class StorageError(MemsvcError):
    """A file or the index cannot be read or written."""


class ServerError(MemsvcError):
    """The server cannot be started or reached."""
