"""drvtrace sqtt, against the streams that RADV submits."""

import json

import pytest
from amd_support import BUILD, DATA, on_shim, run

FILES = sorted(DATA.glob("gfx*.json"))
NAVI21 = DATA / "gfx10_3-navi21-mesa26.1.6.json"
SPANS = ["setup", "sqtt_start", "sqtt_stop", "sqtt_wait", "restore"]


def sqtt(chip, *more, va="0x100200000", size="32M", queue="graphics", **variables):
    options = ["--va", va, "--size", size, "--queue", queue, *(["--chip", chip] if chip else [])]
    return run(BUILD / "src/tools/drvtrace", "sqtt", *options, *more, **variables)


def streams(*arguments, **options):
    result = sqtt(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def chip_file(folder, base=NAVI21, **changes):
    path = folder / "chip.json"
    path.write_text(json.dumps({"device": json.loads(base.read_text())["device"] | changes}))
    return path


def test_there_is_data_for_each_generation():
    assert len(FILES) == 7


@pytest.mark.parametrize("queue", ["graphics", "compute"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_streams_equal_radvs(path, queue, tmp_path):
    for case in json.loads(path.read_text())["cases"]:
        inputs = case["inputs"]
        ours = streams(
            chip_file(tmp_path, path, **inputs.get("device_override", {})),
            *([] if inputs["instruction_timing"] else ["--no-instruction-timing"]),
            va=inputs["buffer_va"],
            size=inputs["requested_size"],
            queue=queue,
        )
        spans = case[queue]["start"] + case[queue]["stop"]
        radv = {span["span"]: span["dwords"] for span in spans}
        assert {name: ours[name] for name in SPANS} == {name: radv[name] for name in SPANS}
        assert ours["size_per_se"] == inputs["size_per_se"]
        assert ours["total_size"] == inputs["total_size"]
        if case["name"] == "default":
            # After its start marker, whose last dword is the queue's flags, RADV only idles.
            flags = "00000007" if queue == "graphics" else "00000006"
            assert radv["driver_preamble"].endswith(f"{flags} {ours['idle']}")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_text_names_the_registers_that_radv_writes(path):
    case = json.loads(path.read_text())["cases"][0]
    text = sqtt(path, va=case["inputs"]["buffer_va"], queue="compute").stdout
    writes = [
        f"{write['reg'].removesuffix('_REMAP')} = {write['value']}"
        for span in case["compute"]["start"] + case["compute"]["stop"]
        for packet in span.get("packets", [])
        for write in packet.get("writes", [])
    ]
    assert writes
    assert writes == [line[27:] for line in text.splitlines() if " = 0x" in line]
    assert "unknown" not in text


def test_the_render_backend_bug_idles_instead_of_waiting(tmp_path):
    ours = streams(chip_file(tmp_path, has_sqtt_rb_harvest_bug=True))
    assert ours["stop_order"] == ["idle", "sqtt_stop", "idle", "sqtt_wait", "restore"]
    wait = "c0053c00 00000004 00002348 00000000 00000000 00fff000 00000004 "
    assert ours["sqtt_wait"] == streams(NAVI21)["sqtt_wait"].replace(wait, "")


def test_the_largest_buffer_passes_32_bits(tmp_path):
    size = (2**22 - 1) * 4096
    ours = streams(chip_file(tmp_path, max_se=32, cu_mask=[[3]] * 32), va=0, size=size)
    assert ours["total_size"] == 4096 + 32 * size
    assert f"00000405 {(4096 + 31 * size) >> 12:08x} 00000000 00002340" in ours["sqtt_start"]


def test_a_file_as_people_save_it(tmp_path):
    text = NAVI21.read_text().replace("GFX10_3", " gfx10.3").replace("max_se", "Max_SE")
    path = tmp_path / "my chip.json"
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert streams(path, queue=" Graphics", size="32 MiB") == streams(NAVI21)


def expect_refusal(result, cause):
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 0}, "does not fit the hardware"),
        ({"size": (2**22 - 1) * 4096 + 1}, "does not fit the hardware"),
        ({"size": 2**64 - 1}, "does not fit the hardware"),
        ({"size": "many"}, "is not a size"),
        ({"va": "0x100200800"}, "misaligned"),
        ({"va": "0xfffffffffffff000"}, "do not fit"),
        ({"va": "0xfffffffff000"}, "do not fit"),
        ({"va": "0x1234000000000000"}, "do not fit"),
        ({"va": 2**64}, "not a 64-bit address"),
        ({"queue": "transfer"}, "use graphics or compute"),
    ],
)
def test_bad_options(options, cause):
    expect_refusal(sqtt(NAVI21, **options), cause)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"gfx_level": "GFX7"}, '"GFX7", which cannot be thread traced'),
        ({"gfx_level": None}, "device.gfx_level must be one of GFX8"),
        ({"max_se": 0}, "device.max_se must be"),
        ({"max_se": -4}, "device.max_se must be"),
        ({"max_se": 3}, "device.cu_mask must be a list of 3"),
        ({"cu_mask": [[0]] * 4}, "fused off"),
        ({"cu_mask": [[]] * 4}, "device.cu_mask[0] must be"),
        ({"cu_mask": [[1], [1], [1, "x"], [1]]}, "device.cu_mask[2][1] must be"),
        ({"has_sqtt_rb_harvest_bug": "no"}, "true or false"),
    ],
)
def test_bad_chips(changes, cause, tmp_path):
    expect_refusal(sqtt(chip_file(tmp_path, **changes)), cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be JSON"),
        ('{"device": {', "must be JSON"),
        ("{}", "device must be an object"),
        ('{"device": ' + "[" * 500_000 + "]" * 500_000 + "}", "device must be an object"),
        (" " * 5_000_000, "larger than the limit"),
    ],
    ids=["empty", "cut", "no device", "deep", "huge"],
)
def test_bad_files(text, cause, tmp_path):
    (tmp_path / "chip.json").write_text(text)
    expect_refusal(sqtt(tmp_path / "chip.json"), cause)


@pytest.mark.parametrize("chip", ["polaris10", "vega10", "navi10", "navi21", "navi31", "gfx1150"])
def test_libdrm_describes_the_chip_that_radv_saw_on_the_shim(chip):
    (path,) = DATA.glob(f"*-{chip.replace('gfx1150', 'strix1')}-*.json")
    assert streams(None, **on_shim(chip)) == streams(path)


def test_gfx7_is_refused_on_the_shim():
    expect_refusal(sqtt(None, **on_shim("bonaire")), "GFX7.0 cannot be thread traced")
