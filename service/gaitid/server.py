"""Run the service under uvicorn until it is told to stop, or a part of it fails."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import closing

import uvicorn

from gaitid.api.app import create_app
from gaitid.errors import Problem, SetupError
from gaitid.service import Service
from gaitid.settings import Settings

DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


def serve(settings: Settings, when_ready: Callable[[], None] = lambda: None) -> bool:
    """Whether the service ended without a fault."""
    _configure_logging()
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
        config = uvicorn.Config(
            create_app(service),
            settings.host,
            settings.port,
            log_config=None,
            server_header=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = uvicorn.Server(config)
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


def _configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for name in ("gaitid", "uvicorn"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("uvicorn.access").addFilter(_hide_query)


def _hide_query(record: logging.LogRecord) -> bool:
    """A query can hold a subject's id, name and metadata."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            value.partition("?")[0] if isinstance(value, str) else value for value in record.args
        )
    return True
