"""Tracepoints that use every feature of the generator."""

import argparse
import sys

parser = argparse.ArgumentParser()
parser.add_argument("-p", required=True)
parser.add_argument("outputs", nargs=3)
options = parser.parse_args()
sys.path.insert(0, options.p)

import u_trace  # noqa: E402
from u_trace import ForwardDecl, Header, HeaderScope, Tracepoint  # noqa: E402
from u_trace import TracepointArg as Arg  # noqa: E402
from u_trace import TracepointArgBlob as Blob  # noqa: E402
from u_trace import TracepointArgStruct as Struct  # noqa: E402

Header("sample_types.h")
Header("stdlib.h", scope=HeaderScope.SOURCE | HeaderScope.PERFETTO)
ForwardDecl("typedef char sample_digest[9]")

BEGIN, END = "u_tracepoint_type_begin_range", "u_tracepoint_type_end_range"
number = Arg("uint32_t", "id", "%u")
text = Arg("str", "str", "%s", length_arg='strlen(str ? str : "") + 1', copy_func="strncpy")
handle = Arg("uint64_t", "command_buffer_handle", '%" PRIu64 "', perfetto_field=True)

Tracepoint("tick")
Tracepoint("number", [number], toggle_name="number", tp_perfetto="sample_on_number")
Tracepoint("quiet", toggle_name="quiet", tp_perfetto="sample_never_defined")
Tracepoint("label", [text, number], tp_markers="sample_mark")
Tracepoint(
    "fixed",
    [Arg("str", "name", "%s", length_arg="4", copy_func="strncpy")],
    tp_markers="sample_mark",
)
Tracepoint("flagged", tp_flags=["SAMPLE_FLAG_TOP", "SAMPLE_FLAG_END"], need_cs_param=False)
Tracepoint("begin_pass", [handle, Arg("uint32_t", "size", "%u", fuzzy_hash="")], tp_type=BEGIN)
Tracepoint("end_pass", tp_type=END)
Tracepoint("start_note", [number])
Tracepoint("end_note", [text], tp_perfetto="sample_never_defined_either")
Tracepoint(
    "indirect",
    [
        number,
        Arg("uint32_t", "count", "%u", is_indirect=True),
        Arg("uint64_t", "hash", '0x%" PRIx64 "', is_indirect=True),
        Struct(
            type="struct sample_size",
            var="size",
            c_format="%ux%u",
            fields=["x", "y"],
            is_indirect=True,
        ),
    ],
    tp_markers="sample_mark",
)
Tracepoint(
    "custom",
    [Struct("const struct sample_size *", "size")],
    tp_struct=[Arg("uint16_t", "size->x * size->y", "%u", name="area")],
    tp_print=['area \\"%u\\"%s', "__entry->area", '__entry->area ? "" : " (empty)"'],
    tp_perfetto="sample_on_custom",
)
Tracepoint(
    "blobs",
    [
        Arg("sample_digest", "digest", "%s", copy_func="strcpy"),
        Blob("struct sample_size", "size", "%u", "{}->y", "sizeof(struct sample_size)"),
        text,
        Blob(
            "struct sample_list",
            "list",
            "%s",
            "sample_list_text({backend}, {})",
            "sizeof(struct sample_list) + list->count * 4",
            free_prim_type_func="free",
        ),
    ],
)
Tracepoint(
    "numbers",
    [
        Arg("uint64_t", "u64", '%" PRIu64 "'),
        Arg("int64_t", "s64", '%" PRId64 "'),
        Arg("uint64_t", "x64", '%#" PRIx64 "'),
        Arg("int", "s32", "%d"),
        Arg("int", "wrapped", "%u"),
        Arg("int", "byte", "%hhu"),
        Arg("unsigned", "padded", "%08X%%"),
        Arg("double", "real", "%.3f"),
        Arg("const void *", "pointer", "%p"),
        Arg("int", "width", "%*c", to_prim_type="{} & 7, 'x'"),
        Arg("const char *", "format", "%s"),
    ],
)
Tracepoint("silent", [number]).can_generate_print = lambda: False

source, header, perfetto = options.outputs
u_trace.utrace_generate(
    source,
    header,
    "struct fake_driver *driver",
    trace_toggle_name="sample_gpu_tracepoint",
    trace_toggle_defaults=["number", "number"],
    additional_code="#define SAMPLE_ADDITIONAL_CODE 1",
)
u_trace.utrace_generate_perfetto_utils(perfetto, basename="sample")
