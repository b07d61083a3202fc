"""What the library shows to the outside, and which way its folders depend."""

import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD, SOURCE = Path(os.environ["TEST_BUILD_DIR"]), Path(os.environ["TEST_SOURCE_DIR"])
ORDER = [
    "util",
    *(f"common/{name}" for name in ("capture", "tracepoint", "timeline", "memory", "vulkan")),
    "intel",
    "amd",
    "layer",
    "tools",
]
HEADERS = sorted(path for path in SOURCE.glob("include/**/*") if path.is_file())


def folder_of(path):
    return next((folder for folder in ORDER if path.startswith(folder + "/")), None)


def may_use(user, used):
    if user == "layer":
        return used in ("util", "layer")
    return ORDER.index(used) <= ORDER.index(user) and {user, used} != {"intel", "amd"}


def output(*command, **settings):
    return subprocess.run(command, capture_output=True, text=True, check=True, **settings).stdout


def exported(library):
    return output("nm", "-D", "--defined-only", "-j", BUILD / library).split()


def test_a_folder_uses_only_those_above_it():
    uses = {
        (str(path.relative_to(SOURCE / "src")), name)
        for path in SOURCE.glob("src/**/*.*pp*")
        for name in re.findall(r'#include "([^"]+)"', path.read_text())
        if folder_of(name) and not name.startswith("util/perf/")
    }
    assert len(uses) > 100
    assert [use for use in uses if not may_use(*map(folder_of, use))] == []


def test_only_the_listed_symbols_are_exported():
    listed = (SOURCE / "src/libdrvtrace.symbols").read_text().split()
    assert sorted(exported("src/libdrvtrace.so")) == listed

    headers = [*HEADERS, *BUILD.glob("src/intel/**/*.h")]
    declared = set(re.findall(r"\w+", " ".join(path.read_text() for path in headers)))
    assert [name for name in listed if name not in declared] == []


def test_the_layer_exports_only_its_entry_point():
    assert exported("src/layer/libVkLayer_drvtrace.so") == [
        "vkNegotiateLoaderLayerInterfaceVersion"
    ]


def test_the_library_has_no_static_constructor():
    assert re.findall(r"_GLOBAL__sub_I\S*", output("nm", BUILD / "src/libdrvtrace.a")) == []


@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.name)
def test_each_header_stands_alone(header):
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include", "-"]
    text = f'#include "{header}"\n'
    output("c++", "-std=c++17", "-xc++", *flags, input=text)
    if header.suffix == ".h" and "C++17" not in header.read_text()[:200]:
        output("cc", "-std=c11", "-xc", *flags, input=text)


def test_disabled_zones_need_no_library(tmp_path):
    program = """
        #include <drvtrace/zone.hpp>
        void frame(const drvtrace_vk_timer_params &params, VkQueue queue, VkCommandBuffer cmd) {
           drvtrace::zone_context zones(params, {{queue, 0}});
           zones.begin(cmd);
           DRVTRACE_ZONE_TRANSIENT(zones, cmd, never_compiled());
           zones.submit(queue, 0, static_cast<VkSubmitInfo *>(nullptr), VK_NULL_HANDLE);
           zones.collect();
        }
        int main() {}
    """
    flags = ["-DDRVTRACE_DISABLE_ZONES", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include"]
    output("c++", "-std=c++17", *flags, "-xc++", "-", "-o", tmp_path / "program", input=program)
    assert " drvtrace_" not in output("nm", tmp_path / "program")
