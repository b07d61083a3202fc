"""Each way of getting drvtrace runs the main job outside the checkout. These build HEAD."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pftrace
import pytest

SOURCE = Path(__file__).parents[2]
QUICK = ["-Doptimization=0", "-Ddebug=false"]


def run(*command, cwd=None, **variables):
    env = os.environ | variables
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed from the `meson dist` archive, whose sources are then removed."""
    work = tmp_path_factory.mktemp("dist")
    run("git", "clone", SOURCE, work / "clone")
    run("meson", "setup", "-Dtests=disabled", work / "dist", work / "clone")
    run("meson", "dist", "--no-tests", "--formats=gztar", "-C", work / "dist")
    shutil.unpack_archive(next(work.glob("dist/meson-dist/*.tar.gz")), work / "source")
    installed = work / "any prefix"
    options = [*QUICK, "-Dtests=disabled", f"--prefix={installed}", "--libdir=lib"]
    run("meson", "setup", *options, work / "build", next((work / "source").iterdir()))
    run("meson", "install", "-C", work / "build")
    for folder in ("clone", "dist", "source", "build"):
        shutil.rmtree(work / folder)
    return installed


def resource_types(prefix, folder):
    (file,) = folder.glob("*.rmv")
    report = json.loads(run(prefix / "bin/drvtrace", "report", "--json", file))
    return [resource["type"] for resource in report["resources"]]


@pytest.fixture
def parent(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "parent", tmp_path / "parent")
    for name in ("memory/driver.c", "tracepoints/timeline.c", "tracepoints/my_tracepoints.py"):
        shutil.copy(SOURCE / "docs/examples" / name, folder)
    return folder


def build_and_capture(prefix, parent, *options, **variables):
    build = parent / "build"
    run("meson", "setup", *options, build, parent, **variables)
    run("ninja", "-C", build)
    variables |= {"MESA_VK_TRACE": "rmv,perfetto", "DRVTRACE_DIR": "."}
    run(build / "memory", cwd=parent, MESA_VK_TRACE_FRAME="1", **variables)
    assert resource_types(prefix, parent) == ["buffer"]

    run("meson", "setup", "--reconfigure", "-Dtracepoints=true", build, parent, **variables)
    run("ninja", "-C", build)
    (parent / "trig").touch()
    run(build / "timeline", cwd=parent, MESA_VK_TRACE_TRIGGER="trig", **variables)
    (file,) = parent.glob("*.pftrace")
    assert [span.name for span in pftrace.load(file).spans] == ["draw"]
    return build


def test_the_installed_files(prefix):
    for pattern in [
        "bin/drvtrace",
        "lib/libdrvtrace.a",
        "lib/libdrvtrace.so",
        "lib/libVkLayer_drvtrace.so",
        "include/drvtrace/zone.hpp",
        "include/util/perf/u_trace.h",
        "share/man/man1/drvtrace.1",
        "share/vulkan/implicit_layer.d/drvtrace.*.json",
    ]:
        assert list(prefix.glob(pattern)), pattern


def test_the_main_job_from_a_moved_prefix(prefix, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "moved", symlinks=True)
    env = os.environ | {
        "MESA_VK_TRACE": "rmv,perfetto",
        "MESA_VK_TRACE_TRIGGER": "trig",
        "DRVTRACE_DIR": ".",
        "VK_ICD_FILENAMES": ":".join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp*"))),
    }
    command = ["xvfb-run", "-a", moved / "bin/drvtrace", "run", "--", "vkcube", "--c", "3000"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=env, stderr=subprocess.STDOUT, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        time.sleep(0.5)
        (tmp_path / "trig").touch()
        output = process.communicate()[0]
    assert process.returncode == 0, output
    assert {"image", "buffer"} <= set(resource_types(prefix, tmp_path))
    (file,) = tmp_path.glob("*.pftrace")
    assert len(pftrace.load(file).named("Render pass")) == 1


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_pkg_config(prefix, parent, kind):
    variables = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    build = build_and_capture(prefix, parent, f"--default-library={kind}", **variables)
    assert ("libdrvtrace.so" in run("readelf", "-d", build / "memory")) == (kind == "shared")


def test_a_subproject_from_a_git_url_builds_only_the_library(prefix, parent):
    (parent / "subprojects").mkdir()
    wrap = f"[wrap-git]\nurl = file://{SOURCE}\nrevision = head\n"
    wrap += "[provide]\ndependency_names = drvtrace\n"
    (parent / "subprojects/drvtrace.wrap").write_text(wrap)
    build = build_and_capture(prefix, parent, "--force-fallback-for=drvtrace", *QUICK)
    targets = json.loads(run("meson", "introspect", "--targets", build))
    ours = [(t["name"], t["type"]) for t in targets if t["subproject"] and t["type"] != "custom"]
    assert ours == [("drvtrace", "static library")]
