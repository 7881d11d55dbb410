"""The application, put together from its routes."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from gaitid.api.calls import Door
from gaitid.api.headers import Guarded
from gaitid.api.observing import Observed
from gaitid.api.pages import serve_pages
from gaitid.api.problems import answer_errors_as_problems
from gaitid.api.routes import access, galleries, operations, subjects, walks
from gaitid.service import Service


def create_app(service: Service) -> ASGIApp:
    app = FastAPI(
        title="gaitid",
        version=version("gaitid"),
        summary="Identify people by their walk, from silhouette sequences.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.door = Door(service)
    for routes in (walks, subjects, galleries, access, operations):
        app.include_router(routes.router)
    serve_pages(app)
    answer_errors_as_problems(app)
    return Guarded(Observed(app, service.metrics))
