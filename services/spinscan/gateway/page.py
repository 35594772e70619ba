"""The web page: static files, which hold nothing of any user's."""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from spinscan.schemas.drawing import COLOURS

_FOLDER = Path(__file__).with_name("ui")
_HEADERS = {
    # Only this server's scripts run, and they reach only this server. Plotly sets styles inline.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    # After an upgrade, a browser must not mix old modules with new.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    plotly = str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))
    for path, answer in {
        "/": lambda: FileResponse(_FOLDER / "index.html", headers=_HEADERS),
        "/ui/plotly.min.js": lambda: FileResponse(plotly),
        "/ui/colours.json": lambda: COLOURS,
    }.items():
        app.add_api_route(path, answer, include_in_schema=False)
    app.mount("/ui", _Files(directory=_FOLDER))
