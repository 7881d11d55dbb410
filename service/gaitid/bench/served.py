"""A real `gaitid serve` in a process of its own. The tests use this too."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

START_SECONDS = 300


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    client: httpx.Client
    log: Path

    def post(self, route: str, sequence: bytes, **fields: Any) -> httpx.Response:
        return self.client.post(route, data=fields, files={"sequence": ("walk", sequence)})

    def enroll(self, subject_id: str, sequence: bytes, **fields: Any) -> Any:
        return _json(self.post("/enroll", sequence, subject_id=subject_id, **fields))

    def identify(self, sequence: bytes, **fields: Any) -> Any:
        return _json(self.post("/identify", sequence, **fields))

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        text = self.client.get("/metrics").raise_for_status().text
        samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def memory(self) -> int:
        return resident_bytes(self.process.pid)

    def peak_memory(self) -> int:
        return resident_bytes(self.process.pid, "VmHWM")

    def reset_peak_memory(self) -> int:
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")
        return self.peak_memory()

    def wait_for(self, route: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.client.get(route).is_success:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.05)
        raise RuntimeError(f"The service did not start:\n{self.log.read_text()}")


@contextmanager
def running(
    folder: Path,
    command: Sequence[str] = (sys.executable, "-m", "gaitid", "serve"),
    until: str = "/readyz",
    **settings: Any,
) -> Iterator[Server]:
    """Serve `folder/data` with the defaults but for `settings`. Waits `until` a route answers."""
    settings = {"data_dir": folder / "data", "port": free_port(), **settings}
    log, url = folder / f"{settings['port']}.log", f"http://127.0.0.1:{settings['port']}"
    with (
        log.open("wb") as output,
        httpx.Client(base_url=url, timeout=300, trust_env=False) as client,
    ):
        process = subprocess.Popen(
            command, env=environment(**settings), stdout=output, stderr=subprocess.STDOUT
        )
        try:
            server = Server(process, client, log)
            server.wait_for(until)
            key = settings.get("api_key") or (settings["data_dir"] / "api-key").read_text().strip()
            client.headers["Authorization"] = f"Bearer {key}"
            yield server
        finally:
            process.terminate()
            process.wait(120)


def resident_bytes(process: int, measure: str = "VmRSS") -> int:
    """On Linux."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(status.partition(f"{measure}:")[2].split()[0])


def environment(**settings: Any) -> dict[str, str]:
    """This process's environment, with no gaitid settings but the given ones."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GAITID_")}
    return kept | {f"GAITID_{name.upper()}": str(value) for name, value in settings.items()}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _json(response: httpx.Response) -> Any:
    if response.is_error:
        raise RuntimeError(f"{response.url.path} answered {response.text}")
    return response.json()
