"""Runs Vulkan programs under the layer, with the validation layer beneath it.

TEST_ICD names one driver's manifest to use in place of lavapipe.
"""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pftrace
from requirements import need

BUILD = Path(os.environ["TEST_BUILD_DIR"])
DRVTRACE = BUILD / "src/tools/drvtrace"
SCENARIO = BUILD / "tests/layer/scenario"
VALIDATION = "VK_LAYER_KHRONOS_validation"
COMPLAINT = "VUID-|Validation (Error|Warning)|SYNC-HAZARD"
DRIVERS = ["chosen"] if "TEST_ICD" in os.environ else ["lavapipe", "backported lavapipe"]


def tool(name):
    return need(shutil.which(name), name)


def backports():
    return Path(need(os.environ.get("TEST_MESA_DIR"), "TEST_MESA_DIR: see scripts/backports"))


def manifest(root, pattern):
    found = sorted(Path(root).glob(f"usr/share/vulkan/{pattern}*.json"))
    native = [path for path in found if platform.machine() in path.name]
    return need(native or found, f"{pattern}*.json under {root}")[0]


class Runner:
    def __init__(self, driver, folder):
        self.folder = folder
        ours = ("MESA_VK_TRACE", "MESA_GPU_TRACE", "DRVTRACE", "VK_INSTANCE_LAYERS", "TEST_QUIRK")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        root = backports() if driver.startswith("backported") else "/"
        icd = os.environ.get("TEST_ICD") or str(manifest(root, "icd.d/lvp_icd"))
        self.env.update(
            VK_ICD_FILENAMES=icd,
            VK_DRIVER_FILES=icd,
            VK_ADD_LAYER_PATH=str(SCENARIO.parent),
            VK_LAYER_ENABLES="VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
            DRVTRACE_DIR=str(folder),
            XDG_RUNTIME_DIR=str(folder),
            NODEVICE_SELECT="1",
        )

    def environment(self, validate=True, quirk=None, **variables):
        layers = [VALIDATION] if validate else []
        if validate:
            manifest("/", "explicit_layer.d/VkLayer_khronos_validation")
        if quirk:
            layers.append("VK_LAYER_TEST_quirks")
        return self.env | {"TEST_LAYERS": ":".join(layers), "TEST_QUIRK": quirk or ""} | variables

    def run(self, *command, status=0, **settings):
        result = subprocess.run(
            command,
            env=self.environment(**settings),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert not re.search(COMPLAINT, result.stdout + result.stderr), (
            result.stdout[:4000] + result.stderr[:4000]
        )
        return result

    def start(self, *command, **settings):
        pipe = subprocess.PIPE
        env = self.environment(**settings)
        return subprocess.Popen(
            command, env=env, cwd=self.folder, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    @staticmethod
    def under_layer(*command, options=()):
        return [DRVTRACE, "run", "--quiet", "--trace", "perfetto", *options, "--", *command]

    def scenario(self, name, *options, **settings):
        return self.run(*self.under_layer(SCENARIO, name, options=options), **settings)

    def traces(self):
        return [pftrace.load(path) for path in sorted(self.folder.glob("*.pftrace"))]

    def trace(self, name, *options, **settings):
        self.result = self.scenario(name, *options, **settings)
        (trace,) = self.traces()
        return trace
