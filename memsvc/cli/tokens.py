"""`memsvc token`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsvc.cli.options import Json
from memsvc.cli.output import dim, printable, show, strong

if TYPE_CHECKING:
    from memsvc.server.tokens import Grant, Tokens

app = typer.Typer(help="Make and revoke the tokens of `memsvc serve --root`.", no_args_is_help=True)

Root = Annotated[Path, typer.Option(metavar="DIR", envvar="MEMSVC_ROOT", help="The folder of the workspaces.")]


@app.command()
def new(
    workspace: Annotated[str, typer.Argument(help="Its folder under the root, which is made if need be.")],
    root: Root,
    read_only: Annotated[bool, typer.Option("--read-only", help="It may search, and not write.")] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="For its calls that name no agent.")] = None,
    as_json: Json = False,
) -> None:
    """Print a new token. It is not stored, so it cannot be shown again."""
    token, grant = _tokens(root).new(workspace, read_only=read_only, agent=agent)
    show({"token": token, **vars(grant)}, as_json, lambda _: [token])
    if not as_json:
        typer.echo(f"Token {grant.id} may {grant.access} {grant.workspace}. It will not be shown again.", err=True)


@app.command("list")
def list_tokens(root: Root, as_json: Json = False) -> None:
    """List the tokens by id."""
    show({"tokens": _tokens(root).all()}, as_json, lambda listed: _lines(listed["tokens"]))


@app.command()
def revoke(token_id: Annotated[str, typer.Argument(metavar="ID")], root: Root, as_json: Json = False) -> None:
    """End a token. A running server refuses it from the next request on."""
    show(_tokens(root).revoke(token_id), as_json, lambda grant: [f"Revoked {grant.id}, of {grant.workspace}."])


def _tokens(root: Path) -> "Tokens":
    from memsvc.server.tokens import Tokens

    return Tokens(root.expanduser().resolve())


def _lines(grants: "list[Grant]") -> Iterator[str]:
    for grant in grants:
        yield f"{strong(grant.id)}  {grant.workspace}  {grant.access}  {printable(grant.agent)}  {dim(grant.created)}"
    if not grants:
        yield "No tokens. Make one with `memsvc token new WORKSPACE`."
