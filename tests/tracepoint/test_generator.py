"""The generator as a build step: its mistakes, and the code that it writes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(os.environ["TEST_SOURCE_DIR"])
BUILD = Path(os.environ["TEST_BUILD_DIR"])
HERE = Path(__file__).parent
SAMPLES = SOURCE / "tests/data/u_trace"
CC, CXX = (os.environ[name].split() for name in ("TEST_CC", "TEST_CXX"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
STRICT += [f"-I{SOURCE}/include", f"-I{HERE}"]
AS_C, AS_CXX = [*CC, "-std=c11", "-xc"], [*CXX, "-std=c++17"]
PRELUDE = "from u_trace import *; Arg = TracepointArg\n"
GENERATE = "utrace_generate('t.cpp', 't.h', 'void *context', 'toggles', globals().get('on', []))\n"


def generate(folder, body):
    (folder / "definitions.py").write_text(PRELUDE + body + "\n" + GENERATE)
    env = os.environ | {"PYTHONPATH": str(SOURCE / "scripts")}
    command = [sys.executable, "-B", "definitions.py"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def check_syntax(folder, compiler):
    command = [*compiler, *STRICT, "-fsyntax-only", "t.cpp"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def generate_sample(folder, hash_seed="0"):
    names = [folder / f"sample{ending}" for ending in (".cpp", ".h", "_perfetto.h")]
    command = [
        sys.executable,
        "-B",
        HERE / "sample_tracepoints.py",
        "-p",
        SOURCE / "scripts",
        *names,
    ]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": hash_seed})
    return [name.read_bytes() for name in names]


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("Tracepoint('a')\nTracepoint('a')", 3, r"already defined at \S*definitions.py:2"),
        ("Tracepoint('a', toggle_name='a'); on = ['b']", 3, "default toggle 'b'"),
        ("for i in range(65):\n Tracepoint(f't{i}', toggle_name=f't{i}')", 3, "'t64' .* 64"),
        ("Tracepoint('a', toggle_name='a')\nTracepoint('b', toggle_name='A')", 3, "letter case"),
        ("x = Arg('int', 'x', '%d %d')\nTracepoint('a', [x])", 2, "takes 2 .* has 1"),
        ("Tracepoint('a', [Arg('int', 'x', '%s')])", 2, "cannot print type 'int'"),
        ("Tracepoint('a', [Arg('uint64_t', 'x', '%u')])", 2, "cannot print type 'uint64_t'"),
        ("Tracepoint('a', [Arg('float', 'x', '%d')])", 2, "cannot print type 'float'"),
        ("Tracepoint('a', [Arg('const char *', 'x', '%d')])", 2, "cannot print type"),
        ("Tracepoint('a', [Arg('int', 'x', '%n')])", 2, "no known conversion"),
        ("Tracepoint('a', [Arg('int', 'x', '\"%d')])", 2, "escape its quotes"),
        ("Tracepoint('a', [Arg('int', 'x', '%\" MINE \"')])", 2, "uses MINE"),
        ("Tracepoint('a', [TracepointArgStruct('s', 'x', '%u', ['a', 'b'])])", 2, "has 2"),
        ("Tracepoint('a', [Arg('int', 'x')], tp_print=['%d'])", 2, "tp_print .* has 0"),
        ("Tracepoint('a', [Arg('int', 'x', '%d', to_prim_type='{y}')])", 2, "to_prim_type"),
        ("Tracepoint('a', [Arg('str', 'x', '%s')])", 2, "no length_arg"),
        ("Tracepoint('a', [Arg('int', 'x'), Arg('int', 'x')])", 2, "'x' twice"),
        ("Tracepoint('a', [Arg('int', 'cs')])", 2, "'cs' twice"),
        ("Tracepoint('a b')", 2, "not a C identifier"),
        ("Tracepoint('a', tp_type='range')", 2, "unknown tp_type"),
        ("Tracepoint('a', end_of_pipe=True)", 2, "no keyword 'end_of_pipe'"),
        ("Tracepoint('a', ['x'])", 2, "TracepointArg"),
        ("Tracepoint('a', tp_flags='FLAG')", 2, "list"),
        ("utrace_generate('t.cpp', 'no/t.h', 'void *c')", 2, "cannot write 'no/t.h'"),
        (GENERATE + "utrace_generate_perfetto_utils('p.h', 'a b')", 3, "basename"),
    ],
)
def test_a_mistake_names_its_line_and_leaves_nothing(tmp_path, body, line, cause):
    done = generate(tmp_path, body)
    assert done.returncode == 1
    assert re.fullmatch(rf"\S*definitions.py:{line}: error: .*{cause}.*\n", done.stderr)
    assert os.listdir(tmp_path) == ["definitions.py"]


def test_a_mistake_inside_a_helper_names_the_call_too(tmp_path):
    done = generate(tmp_path, "def pair(name):\n Tracepoint(name)\npair('a')\npair('a')")
    assert re.search(r"py:3: error: .*py:3, from .*py:4.*\n.*py:5: note", done.stderr)


def test_output_is_deterministic(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    assert generate_sample(tmp_path, "1") == generate_sample(tmp_path / "elsewhere", "2")


def test_generated_code_is_free_of_warnings_in_both_languages(tmp_path):
    generate_sample(tmp_path)
    (tmp_path / "user.cpp").write_text('#include "sample.cpp"\n#include "sample_perfetto.h"\n')
    for command in (
        [*AS_C, "sample.cpp"],
        [*AS_C, "-DHAVE_PERFETTO", "sample.cpp"],
        [*AS_CXX, "user.cpp"],
    ):
        subprocess.run([*command, *STRICT, "-O2", "-c"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "for i in range(64):\n Tracepoint(f't{i}', toggle_name=f't{i}')\non = ['t63']",
        "names = 'name str len size count flags format indirect cmd id payload data'.split()\n"
        "Tracepoint('a', [Arg('int', name, '%d') for name in names], tp_markers='mark')",
        r"""Tracepoint("a", [Arg("int", "x", r"\"é??/\\ */ %d\n")])""",
    ],
)
def test_unusual_definitions_compile(tmp_path, body):
    assert generate(tmp_path, body).stderr == ""
    for compiler in (AS_C, AS_CXX):
        done = check_syntax(tmp_path, compiler)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("compiler", [AS_C, AS_CXX])
def test_the_compiler_rejects_a_real_that_the_generator_cannot_see(tmp_path, compiler):
    generate(tmp_path, "Tracepoint('a', [Arg('int', 'x', '%d', to_prim_type='{} * 0.5')])")
    assert "an integer format has a real argument" in check_syntax(tmp_path, compiler).stderr


def test_inside_mesa_the_header_brings_the_containers_that_drivers_expect(tmp_path):
    (tmp_path / "util").mkdir()
    headers = ["hash_table", "u_dynarray", "u_queue"]
    for name in headers:
        (tmp_path / f"util/{name}.h").write_text(f"typedef int from_{name};\n")
    generate(tmp_path, f"Tracepoint('a', [Arg(f'from_{{h}}', h) for h in {headers}])")
    done = check_syntax(tmp_path, [*AS_C, "-I."])
    assert done.returncode == 0, done.stderr


REPLAY = """
#include "t.cpp"
#include <cstdlib>
int main() {
   u_trace_context utctx;
   u_trace ut;
   u_trace_context_init(&utctx, nullptr, 8, 0,
      [](u_trace_context *, uint64_t size) { return malloc(size); },
      [](u_trace_context *, void *buffer) { free(buffer); },
      [](u_trace *, void *, void *, uint64_t, uint32_t) { return true; },
      [](u_trace_context *, void *, uint64_t, uint32_t, void *) { return uint64_t(0); },
      nullptr, nullptr, nullptr);
   u_trace_init(&ut, &utctx);
   CALLS
   u_trace_context_fini(&utctx);
}
"""


def test_text_is_what_mesa_printed(tmp_path):
    """Records the events of Mesa's JSON sample. Its three runs differ in their handles alone."""
    (frame,) = json.loads((SAMPLES / "sample.json").read_text())
    definitions, calls = {}, []
    for batch in frame["batches"]:
        for event in batch["events"]:
            name, params = event["event"], event["params"]
            definitions[name] = (
                f"Tracepoint('{name}', [Arg('const char *', p, '%s') for p in {list(params)}])"
            )
            calls.append(
                f"trace_{name}({', '.join(['&ut', 'nullptr', *map(json.dumps, params.values())])});"
            )
        calls.append("u_trace_flush(&ut, nullptr, 0, false);")
    assert generate(tmp_path, "\n".join(definitions.values())).stderr == ""
    (tmp_path / "replay.cpp").write_text(REPLAY.replace("CALLS", "\n".join(calls)))
    library = [BUILD / "src/libdrvtrace.a", "-pthread", *os.environ["TEST_LINK_ARGS"].split()]
    command = [*AS_CXX, f"-I{SOURCE}/include", "replay.cpp", *library]
    subprocess.run(command, cwd=tmp_path, check=True)

    def printed(mode):
        return subprocess.check_output(
            [tmp_path / "a.out"], env={"MESA_GPU_TRACES": mode}, text=True
        )

    def without_handles(text):
        return re.sub(r"handle=\d+", "handle", text)

    assert printed("print_json") == (SAMPLES / "sample.json").read_text()
    assert without_handles(printed("print")) == without_handles(
        (SAMPLES / "sample.txt").read_text()
    )
    mesa_csv = without_handles((SAMPLES / "sample.csv").read_text())
    assert without_handles(printed("print_csv_columns")) == mesa_csv
    assert without_handles(printed("print_csv")).replace('"', "") == mesa_csv
