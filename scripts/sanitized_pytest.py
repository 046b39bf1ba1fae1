"""Runs pytest with the extension that has ASan and UBSan. Child processes get the usual one."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest

del os.environ["LD_PRELOAD"], os.environ["PYTHONMALLOC"]

spec = spec_from_file_location("cairn_agent._core", "build/asan/_core.abi3.so")
assert spec and spec.loader
sys.modules[spec.name] = module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])

sys.exit(pytest.main())
