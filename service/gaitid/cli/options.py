"""Options that several commands share."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gaitid.errors import SetupError
from gaitid.ingest.limits import MAX_FPS, MIN_FPS

if TYPE_CHECKING:
    from gaitid.settings import Settings

URL_VARIABLE = "GAITID_URL"

Device = Annotated[
    Literal["auto", "cuda", "cpu"] | None,
    Option(help="auto takes CUDA where it works; cuda fails without it.", show_default="auto"),
]
Model = Annotated[str | None, Option(help="base, small, dcrm or a bundle.", show_default="base")]
DataDir = Annotated[
    Path | None, Option(help="Folder for the key and database.", show_default="per user")
]
AnyModel = Annotated[
    str | None,
    Option(help="base, small, dcrm, a bundle, a run or a checkpoint.", show_default="base"),
]
DataFolder = Annotated[
    Path, Argument(exists=True, file_okay=False, help="A folder of walks for each subject.")
]
WalkPath = Annotated[
    Path,
    Argument(exists=True, help="A folder of frames, a pickle, or a file that the service takes."),
]
_FPS: dict[str, Any] = {
    "help": "The rate at which the frames were recorded.",
    "show_default": "a video's own, or 25",
}
Fps = Annotated[float | None, Option(min=1, max=1000, **_FPS)]
SentFps = Annotated[float | None, Option(min=MIN_FPS, max=MAX_FPS, **_FPS)]
Url = Annotated[
    str | None,
    Option(
        help="The service. Its key is GAITID_API_KEY, or on this machine the data folder's.",
        show_default=f"{URL_VARIABLE}, or this machine's",
    ),
]
Gallery = Annotated[
    str | None, Option(help="The gallery's name.", show_default="the key's own, or default")
]
Normalise = Annotated[
    bool, Option("--normalise", help="Decode on this machine, and send 352 bytes a frame.")
]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]


def read_settings(**options: Any) -> "Settings":
    """Options that were given win over the environment."""
    from pydantic import ValidationError

    from gaitid.settings import Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = [
            f"GAITID_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()
        ]
        raise SetupError("; ".join(faults)) from None


def need_train_extra(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise SetupError('This needs the train extra. In the checkout: pip install ".[train]"')
    # Without huge pages, a third of PyTorch's time on a CPU goes to faulting in fresh memory.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def checked(kind: Any, **values: Any) -> None:
    """Hold options to the rules that the API holds its fields to."""
    from pydantic import TypeAdapter, ValidationError

    for name, value in values.items():
        try:
            TypeAdapter(kind | None).validate_python(value)
        except ValidationError as error:
            raise SetupError(f"The {name} is invalid: {error.errors()[0]['msg']}.") from None
