"""Run the service under uvicorn until it is told to stop, or a part of it fails."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import closing
from socket import socket

import uvicorn

from gaitid.api.app import create_app
from gaitid.errors import Problem, SetupError
from gaitid.logs import configure_logging
from gaitid.service import Service
from gaitid.settings import Settings

CLOSE_SECONDS = 8

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        """uvicorn stops listening, and lets the requests in progress finish."""
        self._service.draining = True
        # Threads that wait for a frozen database cannot be interrupted. No write depends on them.
        deadline = threading.Timer(self._service.settings.drain_seconds + CLOSE_SECONDS, _give_up)
        deadline.daemon = True
        deadline.start()
        await super().shutdown(sockets)


def _give_up() -> None:
    log.error("Stopping without waiting for the work in progress.")
    os._exit(1)


def serve(settings: Settings, when_ready: Callable[[], None] = lambda: None) -> bool:
    """Whether the service ended without a fault."""
    configure_logging(settings.log_format)
    failed = threading.Event()

    def fail() -> None:
        failed.set()
        server.should_exit = True

    def get_ready() -> None:
        try:
            service.get_ready()
            when_ready()
        except Exception as error:
            if not server.should_exit:
                expected = isinstance(error, SetupError | Problem)
                log.error("Cannot start: %s", error, exc_info=not expected)
                fail()

    with closing(Service(settings, fail)) as service:
        service.make_first_key()
        config = uvicorn.Config(
            create_app(service),
            settings.host,
            settings.port,
            log_config=None,
            access_log=False,  # Paths and queries name subjects.
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=settings.drain_seconds,
        )
        server = _Server(config, service)
        # uvicorn raises a signal again once it has stopped. That must not end the process before
        # the database is closed, when SQLite moves its log into the main file.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        # Listen first: a port that is taken then ends the start before anything is sent to it.
        with config.bind_socket() as listener:
            listener.listen(config.backlog)
            threading.Thread(target=get_ready, name="start", daemon=True).start()
            server.run([listener])
    return not failed.is_set()
