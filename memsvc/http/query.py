"""A query parameter that no route reads is refused: `/forget?dry_run=true` must not pass for a preview."""

from collections.abc import Iterator

from fastapi import Request
from fastapi.dependencies.models import Dependant

from memsvc.errors import InputError


async def refuse_unknown_parameters(request: Request) -> None:
    if request.scope["query_string"]:
        known = set(_parameters(request.scope["route"].dependant))
        for name in request.query_params.keys() - known:
            place = "see /openapi.json" if request.method == "GET" else "send its fields in the JSON body"
            raise InputError(name[:100], f"is not a query parameter of this route; {place}")


def _parameters(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _parameters(inner)
