"""The installed libraries and GPUs, found without the seconds that importing torch takes."""

import ctypes
import runpy
import sys
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from typing import Any

from judgetests.base.errors import JudgeError, missing_extra


def library_versions(*more: str) -> dict[str, str]:
    try:
        versions = {name: metadata.version(name) for name in ("torch", "transformers", *more)}
        metadata.version("accelerate")
    except metadata.PackageNotFoundError as missing:
        raise JudgeError(missing_extra(f"a local judge needs {missing.name}", "local")) from None
    return versions


def is_rocm_build() -> bool:
    return bool(_torch_build().get("hip"))


def mps_device_names() -> list[str]:
    """Only torch can tell, here and for ROCm."""
    return ["Apple GPU"] if import_module("torch").backends.mps.is_available() else []


def cuda_device_names() -> list[str]:
    if is_rocm_build():
        cuda = import_module("torch").cuda
        return [cuda.get_device_name(ordinal) for ordinal in range(cuda.device_count())]
    devices, names = ctypes.c_int(), list[str]()
    if (driver := _cuda_driver()) is None or driver.cuDeviceGetCount(ctypes.byref(devices)):
        return names
    for ordinal in range(devices.value):
        device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
        driver.cuDeviceGet(ctypes.byref(device), ordinal)
        driver.cuDeviceGetName(name, len(name), device)
        names.append(name.value.decode())
    return names


@cache
def _torch_build() -> dict[str, Any]:
    torch = util.find_spec("torch")
    return runpy.run_path(str(Path(torch.origin).with_name("version.py"))) if torch and torch.origin else {}


def _cuda_driver() -> ctypes.CDLL | None:
    if not _torch_build().get("cuda"):
        return None
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return None if driver.cuInit(0) else driver
