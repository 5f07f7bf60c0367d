"""Serving the page's files. They hold no notes, so they need no token."""

from pathlib import Path

from fastapi import APIRouter, Response

from memsvc.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).with_name("static")
# Not from the system's table, which on Windows may call a script plain text.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_page(path: str) -> bool:
    return path == "/" or path.startswith("/static/")


@router.get("/")
def index() -> Response:
    return static("index.html")


@router.get("/static/{name}")
def static(name: str) -> Response:
    for file in _FOLDER.iterdir():
        if file.name == name and file.suffix in _TYPES:
            return Response(file.read_bytes(), media_type=_TYPES[file.suffix], headers=_HEADERS)
    raise NotFoundError("the page has no such file; load it again")
