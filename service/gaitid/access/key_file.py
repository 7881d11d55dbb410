"""Where the data folder keeps the first key. Commands read it without loading the database."""

from pathlib import Path

KEY_FILE = "api-key"


def read_first_key(data_dir: Path) -> str:
    path = data_dir / KEY_FILE
    return path.read_text("utf-8").strip() if path.exists() else ""
