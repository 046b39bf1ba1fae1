"""Puts the extension into the wheel. mk/python.mk builds it."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

EXTENSION = "cairn_agent/_core.abi3.so"


def build_extension(root: str) -> str:
    if sys.platform not in ("linux", "darwin"):
        sys.exit("cairn builds on Linux, also under WSL, and macOS.")
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("cairn needs Python's stable ABI, which PyPy and free-threaded CPython lack.")
    if not (shutil.which("node") and shutil.which("npm")):
        sys.exit(
            "Building cairn needs Node 18.17 or later, with npm, on the PATH. "
            "Install them, or install one of cairn's wheels, which needs neither."
        )
    # This builds GNU Make first, if the system has none.
    command = ["node", "scripts/deps/make.mjs", "extension"]
    if subprocess.run(command, cwd=root, check=False).returncode != 0:
        sys.exit("cairn's extension was not built. The lines above say why.")
    return os.path.join(root, "python", EXTENSION)


def this_platform() -> str:
    if sys.platform == "darwin":
        # Python's own name for it may say universal2, or an older system than the compiler's.
        return f"macosx_{platform.mac_ver()[0].split('.')[0]}_0_{platform.machine()}"
    return f"linux_{platform.machine()}"


class ExtensionHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # When make builds the wheel, it names what it has compiled, and for which machines.
        extension = os.environ.get("CAIRN_WHEEL_EXTENSION") or build_extension(self.root)
        machines = os.environ.get("CAIRN_WHEEL_PLATFORM") or this_platform()
        build_data.update(pure_python=False, tag=f"cp310-abi3-{machines}")
        # An editable install imports the checkout's.
        if version != "editable":
            build_data["force_include"][extension] = EXTENSION
