"""The web page's files. They hold no data, and refer to each other and to the API by relative paths."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse

_FOLDER = Path(__file__).parents[1] / "desk"
# Named here because the system's own table can be wrong, and a browser then refuses the script.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
FILES = {
    "/" if file.suffix == ".html" else f"/desk/{file.name}": file
    for file in _FOLDER.iterdir()
    if file.suffix in _TYPES
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # or an upgrade would mix old modules with new
}

router = APIRouter(include_in_schema=False)


@router.get("/")
@router.get("/desk/{name}")
async def page(request: Request) -> FileResponse:
    name = request.path_params.get("name")
    if (file := FILES.get(f"/desk/{name}" if name else "/")) is None:
        raise HTTPException(404, "Not Found")
    return FileResponse(file, headers=_HEADERS, media_type=_TYPES[file.suffix])
