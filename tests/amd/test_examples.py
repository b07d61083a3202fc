"""The programs in docs/examples/amd, on the fake GPU and on Mesa's DRM shim."""

import os
import struct
from collections import defaultdict
from pathlib import Path

import pytest
from amd_support import BUILD, DATA, SOURCE, on_shim, run
from requirements import need

EXAMPLES = BUILD / "docs/examples/amd"
DISPATCHES = SOURCE / "docs/examples/amd/dispatches.json"
THIRD_FRAME = {"MESA_VK_TRACE": "rgp", "MESA_VK_TRACE_FRAME": 2}
# The shader engines that are not fused off.
SHIM_CHIPS = {
    "stoney": 1,
    "polaris10": 4,
    "vega10": 4,
    "navi10": 2,
    "navi21": 3,
    "navi31": 6,
    "gfx1150": 1,
}
ASIC_INFO, SQTT_DATA, PSO_CORRELATION = 0, 2, 11


def capture(example, folder, **variables):
    result = run(EXAMPLES / example, DRVTRACE_DIR=folder, **variables)
    assert result.returncode == 0, result.stderr
    (path,) = folder.glob("*.rgp")
    assert f"RGP capture saved to '{path}'" in result.stderr
    return path.read_bytes()


def legacy_chunks(data):
    chunks, offset = defaultdict(list), 56
    while offset < len(data):
        (size,) = struct.unpack_from("<I", data, offset + 8)
        chunks[data[offset]].append(data[offset + 16 : offset + size])
        offset += size
    return chunks


def rdf_chunks(data):
    """Each chunk's version, header and data, by name."""
    magic, _, start, size = struct.unpack_from("<8s2xIxxqq", data)
    assert magic == b"AMD_RDF "
    chunks = defaultdict(list)
    for entry in struct.iter_unpack("<16s4xI4q8x", data[start : start + size]):
        name, version, header_at, header_size, at, data_size = entry
        header = data[header_at : header_at + header_size]
        chunks[name.rstrip(b"\0").decode()].append((version, header, data[at : at + data_size]))
    return chunks


def test_nothing_is_written_with_no_mode(tmp_path):
    for example in ["thread_trace_fake", "compute_runtime_fake"]:
        result = run(EXAMPLES / example, DRVTRACE_DIR=tmp_path)
        assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (0, "", [])


def test_the_third_frame_on_the_fake_gpu(tmp_path):
    chunks = legacy_chunks(capture("thread_trace_fake", tmp_path, **THIRD_FRAME))
    assert [data.count(b"shadows") for data in chunks[SQTT_DATA]] == [1] * 6
    third_command_buffer = 3 << 1
    assert struct.unpack_from("<I", chunks[SQTT_DATA][0], 8) == (third_command_buffer << 7 | 1,)
    # The bind marker's hash leads to the pipeline.
    assert chunks[PSO_CORRELATION][0][16:24] in chunks[SQTT_DATA][0]


def test_tokens_from_real_hardware_arrive_intact(tmp_path):
    stem = Path(os.environ.get("TEST_SQTT_TOKENS", "none")) / "gfx1100-gemm-se"
    need(Path(f"{stem}0.sqtt").exists(), "TEST_SQTT_TOKENS: a folder of a gfx1100's token streams")
    data = capture("thread_trace_fake", tmp_path, FAKE_GPU_TOKENS=stem, **THIRD_FRAME)
    chunks = legacy_chunks(data)[SQTT_DATA]
    for se in range(6):
        assert chunks[se][8:].startswith(Path(f"{stem}{se}.sqtt").read_bytes())


@pytest.mark.parametrize("chip", SHIM_CHIPS)
def test_the_third_frame_on_the_shim(chip, tmp_path):
    chunks = legacy_chunks(capture("thread_trace", tmp_path, **THIRD_FRAME, **on_shim(chip)))
    assert len(chunks[SQTT_DATA]) == SHIM_CHIPS[chip]
    assert list(chunks) == [7, 0, 3, 9, 10, 11, 5, 6, 1, 2]  # RADV's types, in its order
    for radv in DATA.glob(f"{chip}-mesa26*.rgp"):
        assert chunks[ASIC_INFO] == legacy_chunks(radv.read_bytes())[ASIC_INFO]


def test_dispatches_1000_to_1010_on_the_fake_gpu(tmp_path):
    chunks = rdf_chunks(capture("compute_runtime_fake", tmp_path, DRVTRACE_CONFIG=DISPATCHES))
    assert {name: (found[0][0], len(found)) for name, found in chunks.items()} == {
        "AsicInfo": (3, 1),
        "ApiInfo": (2, 1),
        "ClockCalibration": (2, 1),
        "CodeObject": (2, 1),
        "COLoadEvent": (3, 1),
        "PsoCorrelation": (3, 1),
        "QueueInfo": (1, 1),
        "QueueEvent": (1, 1),
        "SqttData": (5, 6),
        "TraceConfig": (1, 1),
    }
    # The example's dispatch number N has N + 1 groups.
    after_names = chunks["SqttData"][5][2].split(b"saxpy\0\0\0")[1:]
    assert [struct.unpack_from("<4I", rest)[3] - 1 for rest in after_names] == [*range(1000, 1011)]
    began, ended = struct.unpack_from("<2Q", chunks["QueueEvent"][0][2], 56)
    assert struct.unpack_from("<Q", chunks["ClockCalibration"][0][2], 16)[0] < began < ended
    assert chunks["CodeObject"][0][2].startswith(b"\x7fELF")
    assert chunks["CodeObject"][0][1][8:16] in chunks["SqttData"][0][2]


def test_both_forms_hold_the_same_data(tmp_path):
    config = tmp_path / "both.json"
    config.write_text(DISPATCHES.read_text().replace('"sources": [', '"sources": [{"name":"rgp"},'))
    result = run(EXAMPLES / "compute_runtime_fake", DRVTRACE_DIR=tmp_path, DRVTRACE_CONFIG=config)
    assert result.returncode == 0
    rdf, legacy = sorted(path.read_bytes() for path in tmp_path.glob("*.rgp"))
    rdf, legacy = rdf_chunks(rdf), legacy_chunks(legacy)
    assert [data for _, _, data in rdf["SqttData"]] == [data[8:] for data in legacy[SQTT_DATA]]
    assert rdf["PsoCorrelation"][0][2][8:] == legacy[PSO_CORRELATION][0][16:]
    assert rdf["AsicInfo"][0][2][48:104] == legacy[ASIC_INFO][0][24:80]


@pytest.mark.parametrize("chip", SHIM_CHIPS)
def test_dispatches_on_the_shim(chip, tmp_path):
    data = capture("compute_runtime", tmp_path, DRVTRACE_CONFIG=DISPATCHES, **on_shim(chip))
    chunks = rdf_chunks(data)
    assert len(chunks["SqttData"]) == SHIM_CHIPS[chip]
    assert len(chunks["QueueEvent"]) == 1


@pytest.mark.parametrize(
    ("variables", "calls", "files"),
    [
        ({}, "reserve pstate=4 vram submit timed submit pstate=0 unreserve", 1),
        ({"SPY_PSTATE": 2}, "reserve pstate=4 vram submit timed submit pstate=2 unreserve", 1),
        ({"SPY_PSTATE": 4}, "reserve vram submit timed submit unreserve", 1),
        ({"RADV_PROFILE_PSTATE": "none"}, "reserve vram submit timed submit unreserve", 1),
        ({"SPY_FAIL": "vram"}, "reserve pstate=4 vram timed submit pstate=0 unreserve", 0),
        # The device ends with the capture still running.
        ({"DRVTRACE_FRAMES": 9}, "reserve pstate=4 vram submit timed submit pstate=0 unreserve", 1),
    ],
)
def test_the_power_state_is_restored_on_the_shim(variables, calls, files, tmp_path):
    shim = on_shim("navi21")
    shim["LD_PRELOAD"] = f"{BUILD}/tests/amd/libdrm_spy.so:{shim['LD_PRELOAD']}"
    result = run(EXAMPLES / "thread_trace", DRVTRACE_DIR=tmp_path, **THIRD_FRAME | shim | variables)
    assert result.returncode == 0
    assert result.stdout.split() == ["submit", "submit", *calls.split()]
    assert len(list(tmp_path.iterdir())) == files
