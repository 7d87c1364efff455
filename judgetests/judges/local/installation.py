"""The installed libraries and GPUs, found without the seconds that importing torch takes."""

import ctypes
import runpy
import sys
from importlib import metadata, util
from pathlib import Path

from judgetests.errors import JudgeError, missing_extra


def library_versions(*more: str) -> dict[str, str]:
    try:
        versions = {name: metadata.version(name) for name in ("torch", "transformers", *more)}
        metadata.version("accelerate")
    except metadata.PackageNotFoundError as missing:
        raise JudgeError(missing_extra(f"a local judge needs {missing.name}", "local")) from None
    return versions


def cuda_device_count() -> int:
    torch = util.find_spec("torch")
    if not (torch and torch.origin and runpy.run_path(str(Path(torch.origin).with_name("version.py")))["cuda"]):
        return 0
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    devices = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(devices))
    return 0 if failed else devices.value
