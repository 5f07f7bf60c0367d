"""The shapes of requests, and of the replies that are not results."""

from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memsvc.results.reading import EntryType, Source
from memsvc.search.request import MAX_LIMIT, MAX_QUERY_CHARS, MAX_REWORDINGS

_OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Texts = Annotated[list[str], _OneOrMany]
Time = Annotated[str, Field(description="ISO 8601; without a zone it is in the workspace's", examples=["2026-03-01"])]


class Body(BaseModel):
    # A misspelt filter that was ignored would give wrong results without a word.
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: object) -> object:
        return (
            {key: value for key, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )


class AuthoredBody(Body):
    agent: str | None = Field(None, description="Who makes the change")


class SearchBody(Body):
    query: str = Field(json_schema_extra={"minLength": 1, "maxLength": MAX_QUERY_CHARS})
    limit: int | None = Field(None, ge=1, le=MAX_LIMIT, validation_alias=AliasChoices("limit", "maxResults"))
    max_tokens: int | None = Field(None, ge=1, description="For all snippets together; 650 if there is no limit either")
    min_score: float | None = Field(
        None, ge=0, le=1, validation_alias=AliasChoices("min_score", "minScore"), description="0 turns the cut-off off"
    )
    now: Time | None = None
    since: Time | None = None
    until: Time | None = None
    types: Annotated[list[EntryType], _OneOrMany] | None = None
    sources: Annotated[list[Source], _OneOrMany] | None = None
    paths: Annotated[list[str], _OneOrMany] | None = Field(None, description="Files, folders or glob patterns")
    task: str | None = Field(None, description="Only this task's files")
    rerank: bool = Field(False, description="Blend in a cross-encoder, which is slower")
    explain: bool = False
    count_recalls: bool = Field(True, description="Whether the first hits count toward promotion")
    rewordings: Texts | None = Field(None, description=f"Up to {MAX_REWORDINGS} other ways to put the query")
    passages: bool = Field(True, description="False gives single entries")


class ReindexBody(Body):
    force: bool = False


class Health(BaseModel):
    status: str
    version: str
    instance: str


class Readiness(BaseModel):
    ready: bool
    degraded: list[str]


class Problem(BaseModel):
    error: str
    detail: str
    field: str | None
