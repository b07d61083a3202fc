"""Runs Vulkan programs under the layer, with the validation layer beneath it.

TEST_ICD names one driver's manifest to use in place of lavapipe. TEST_VALIDATION_DIR has a newer
validation layer under usr/, for the backported lavapipe.
"""

import json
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


def validation_settings(root):
    path = manifest(root, "explicit_layer.d/VkLayer_khronos_validation")
    # Newer ones complain of the old name for this.
    if json.loads(path.read_text())["layer"]["api_version"].startswith("1.3."):
        return {"VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"}
    return {
        "VK_LAYER_VALIDATE_SYNC": "1",
        # vkcube 1.3.239 breaks this rule by itself, with a semaphore that it presents on.
        "VK_LAYER_MESSAGE_ID_FILTER": "VUID-vkQueueSubmit-pSignalSemaphores-00067",
        "VK_ADD_LAYER_PATH": f"{path.parent}:{SCENARIO.parent}",
        "LD_LIBRARY_PATH": f"{root}/usr/lib:{os.environ.get('LD_LIBRARY_PATH', '')}",
    }


class Runner:
    def __init__(self, driver, folder):
        self.folder = folder
        ours = ("MESA_VK_TRACE", "MESA_GPU_TRACE", "DRVTRACE", "VK_INSTANCE_LAYERS", "TEST_QUIRK")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        mesa = self.validation = "/"
        if driver.startswith("backported"):
            mesa = backports()
            self.validation = os.environ.get("TEST_VALIDATION_DIR", "/")
        icd = os.environ.get("TEST_ICD") or str(manifest(mesa, "icd.d/lvp_icd"))
        self.env.update(
            VK_ICD_FILENAMES=icd,
            VK_DRIVER_FILES=icd,
            VK_ADD_LAYER_PATH=str(SCENARIO.parent),
            DRVTRACE_DIR=str(folder),
            XDG_RUNTIME_DIR=str(folder),
            NODEVICE_SELECT="1",
        )

    def environment(self, validate=True, quirk=None, **variables):
        layers = [VALIDATION] if validate else []
        env = self.env | (validation_settings(self.validation) if validate else {})
        if quirk:
            layers.append("VK_LAYER_TEST_quirks")
        return env | {"TEST_LAYERS": ":".join(layers), "TEST_QUIRK": quirk or ""} | variables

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

    def start(self, *command, output=subprocess.PIPE, **settings):
        streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
        env = self.environment(**settings)
        return subprocess.Popen(command, env=env, cwd=self.folder, text=True, **streams)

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
