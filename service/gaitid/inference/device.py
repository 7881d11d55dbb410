"""Choose the device, and open the model's sessions on it."""

import ctypes
import logging
import sys

import onnxruntime

from gaitid.errors import SetupError
from gaitid.settings import DeviceChoice
from gaitid_model.bundle import Bundle, Device
from gaitid_model.session import CUDA_PROVIDER, Session

# Most walks are two or three windows. The CPU gains nothing from a batch, and int8 takes none.
BATCH_SIZES: dict[Device, tuple[int, ...]] = {"cuda": (1, 2, 3, 4, 8), "cpu": (1,)}

log = logging.getLogger(__name__)


def open_sessions(bundle: Bundle, choice: DeviceChoice) -> tuple[Device, dict[int, Session]]:
    """The device in use, and a session for each batch size."""
    try_gpu = choice != "cpu" and has_gpu()
    if choice == "cuda" and not try_gpu:
        raise SetupError("CUDA was asked for, but the NVIDIA driver is missing or sees no GPU.")
    if try_gpu:
        try:
            return "cuda", _cuda_sessions(bundle)
        except SetupError as error:
            if choice == "cuda":
                raise
            log.warning("%s Running on the CPU.", error)
    return "cpu", {
        size: Session(bundle, bundle.graph_for("cpu"), size) for size in BATCH_SIZES["cpu"]
    }


def _cuda_sessions(bundle: Bundle) -> dict[int, Session]:
    cause = (
        "There is a GPU, but ONNX Runtime cannot use it. It needs gaitid's `cuda` extra and an "
        "NVIDIA driver for CUDA 13."
    )
    if CUDA_PROVIDER not in onnxruntime.get_available_providers():
        raise SetupError(cause)
    onnxruntime.preload_dlls()
    sessions = {}
    for size in BATCH_SIZES["cuda"]:
        sessions[size] = Session(bundle, "cuda", size, on_cuda=True)
        if not sessions[size].on_cuda:
            raise SetupError(cause)
    return sessions


def has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return (
        not (driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))) and count.value > 0
    )
