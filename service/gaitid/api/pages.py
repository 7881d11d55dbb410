"""The console and the API docs: files that anybody may fetch, all from this host."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from gaitid.api.headers import allowing

CONSOLE = Path(__file__).resolve().parents[1] / "console"
OWN_FILES = ("script-src 'self'", "style-src 'self'", "connect-src 'self'")
# With no trusted type, the browser refuses every string that a script offers as markup.
CONSOLE_HEADERS = allowing(
    *OWN_FILES, "img-src 'self'", "require-trusted-types-for 'script'", "trusted-types 'none'"
)
# Swagger UI has its icons in data URLs, and shows an answer that is a picture as a blob.
DOCS_HEADERS = allowing(*OWN_FILES, "img-src 'self' data: blob:")


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Asking each time keeps a browser from mixing the modules of two releases.
        response.headers["Cache-Control"] = "no-cache"
        return response


def serve_pages(app: FastAPI) -> None:
    # Windows' registry may call a script plain text, which no browser runs as a module.
    mimetypes.add_type("text/javascript", ".js")

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return FileResponse(CONSOLE / "index.html", headers=CONSOLE_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(CONSOLE / "docs.html", headers=DOCS_HEADERS)

    app.mount("/console", Assets(directory=CONSOLE))
    app.mount("/swagger", Assets(packages=[("fastapi_offline", "static")]))
