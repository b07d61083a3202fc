"""What the Python tests of thread traces share."""

import os
import subprocess
from pathlib import Path

from requirements import need

BUILD = Path(os.environ["TEST_BUILD_DIR"])
SOURCE = Path(os.environ["TEST_SOURCE_DIR"])
DATA = SOURCE / "tests/data/amd"


def run(*command, **variables):
    ours = ("MESA_", "RADV_", "DRVTRACE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env.update({name: str(value) for name, value in variables.items()})
    return subprocess.run(
        list(map(str, command)), env=env, capture_output=True, text=True, timeout=60, check=False
    )


def on_shim(chip):
    """The variables that put a program on Mesa's no-op amdgpu DRM shim."""
    root = Path(os.environ.get("TEST_MESA_DIR", "/"))
    shims = list(root.glob("usr/lib/*/libamdgpu_noop_drm_shim.so"))
    need(shims, "the amdgpu DRM shim; run scripts/backports and set TEST_MESA_DIR")
    return {"LD_PRELOAD": shims[0], "AMDGPU_GPU_ID": chip}
