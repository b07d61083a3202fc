"""The tracepoints of Intel's drivers. Each span is a begin and an end, which has the arguments."""

import argparse
import sys
from typing import Any

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-p", "--import-path", required=True, help="the folder of u_trace.py")
parser.add_argument("source")
parser.add_argument("header")
options = parser.parse_args()
sys.path.insert(0, options.import_path)

from u_trace import Header, HeaderScope, Tracepoint, utrace_generate  # noqa: E402
from u_trace import TracepointArg as Arg  # noqa: E402
from u_trace import TracepointArgStruct as ArgStruct  # noqa: E402

Header("drvtrace/intel_ds.h")
Header("intel/tracepoints/names.hpp", scope=HeaderScope.SOURCE)
Header("vulkan/vulkan_core.h", scope=HeaderScope.SOURCE)

# When the end's timestamp is taken.
TOP_OF_PIPE: list[str] = []
END_OF_PIPE = ["INTEL_DS_TRACEPOINT_FLAG_END_OF_PIPE"]
AFTER_COMPUTE = ["INTEL_DS_TRACEPOINT_FLAG_END_CS"]
WITH_PREVIOUS = ["INTEL_DS_TRACEPOINT_FLAG_REPEAT_LAST"]

# In the order in which they are printed.
STALL_BITS = {
    "depth_flush": "DEPTH_CACHE_FLUSH",
    "dc_flush": "DATA_CACHE_FLUSH",
    "hdc_flush": "HDC_PIPELINE_FLUSH",
    "rt_flush": "RENDER_TARGET_CACHE_FLUSH",
    "tile_flush": "TILE_CACHE_FLUSH",
    "state_inval": "STATE_CACHE_INVALIDATE",
    "const_inval": "CONST_CACHE_INVALIDATE",
    "vf_inval": "VF_CACHE_INVALIDATE",
    "tex_inval": "TEXTURE_CACHE_INVALIDATE",
    "ic_inval": "INST_CACHE_INVALIDATE",
    "pb_stall": "STALL_AT_SCOREBOARD",
    "depth_stall": "DEPTH_STALL",
    "cs_stall": "CS_STALL",
    "udp_flush": "UNTYPED_DATAPORT_CACHE_FLUSH",
    "pss_stall": "PSS_STALL_SYNC",
    "eop": "END_OF_PIPE",
    "ccs_flush": "CCS_CACHE_FLUSH",
}

defaults: list[str] = []


def span(
    name: str, end: list[str], *args: Arg, cs: bool = False, on: bool = True, **more: Any
) -> None:
    Tracepoint(f"intel_begin_{name}", toggle_name=name, need_cs_param=cs)
    Tracepoint(f"intel_end_{name}", args, name, tp_flags=end, need_cs_param=cs, **more)
    if on:
        defaults.append(name)


def counts(*names: str, bits: int = 32) -> list[Arg]:
    return [Arg(f"uint{bits}_t", name, "%u") for name in names]


def hashes(*stages: str) -> list[Arg]:
    return [Arg("uint32_t", f"{stage}_hash", "%#x") for stage in stages]


def enumerator(name: str, kind: str) -> Arg:
    to_name = f"drvtrace::intel::name_of(INTEL_DS_ENUM_{kind}, {{}})"
    return Arg("uint32_t", name, "%s", to_prim_type=to_name)


def stall_text(reasons: list[str]) -> list[str]:
    """Such as `+rt_flush+cs_stall : first reason; second`."""
    flags = [
        f'__entry->flags & INTEL_DS_{bit}_BIT ? "+{word}" : ""' for word, bit in STALL_BITS.items()
    ]
    first, *others = (f"__entry->{reason}" for reason in reasons)
    words = [f'{first} ? {first} : "unknown"']
    for reason in others:
        words += [f'{reason} ? "; " : ""', f'{reason} ? {reason} : ""']
    return ["%s" * len(flags) + " : " + "%s" * len(words), *flags, *words]


command_buffer = Arg("uint64_t", "command_buffer_handle", '%" PRIu64 "', perfetto_field=True)
label = [Arg("unsigned", "len"), Arg("str", "str", "%s", length_arg="len")]
shaders = hashes("vs", "fs")
groups = counts("group_x", "group_y", "group_z")
gpu_draw_count = Arg("uint32_t", "draw_count", "%u", is_indirect=True)
gpu_groups = ArgStruct("VkDispatchIndirectCommand", "size", "%ux%ux%u", ["x", "y", "z"], True)
reasons = ["reason1", "reason2", "reason3", "reason4"]

span("frame", TOP_OF_PIPE, *counts("frame"), cs=True)
span("queue_annotation", TOP_OF_PIPE, *label, cs=True)
span("batch", TOP_OF_PIPE, *counts("name", bits=8))
span("cmd_buffer", TOP_OF_PIPE, command_buffer, *counts("level", bits=8))
span("cmd_buffer_annotation", END_OF_PIPE, command_buffer, *label)
span("xfb", TOP_OF_PIPE)
span(
    "render_pass",
    END_OF_PIPE,
    command_buffer,
    *counts("width", "height", bits=16),
    *counts("att_count", "msaa", bits=8),
)
span(
    "blorp",
    END_OF_PIPE,
    enumerator("op", "BLORP_OP"),
    *counts("width", "height", "samples"),
    enumerator("shader_pipe", "BLORP_SHADER_PIPELINE"),
    enumerator("dst_fmt", "ISL_FORMAT"),
    enumerator("src_fmt", "ISL_FORMAT"),
    *counts("predicated", bits=8),
)
span("write_buffer_marker", TOP_OF_PIPE)
span("generate_draws", END_OF_PIPE)
span("generate_commands", END_OF_PIPE)

span("query_clear_blorp", END_OF_PIPE, *counts("count"))
span("query_clear_cs", TOP_OF_PIPE, *counts("count"))
span("query_copy_cs", TOP_OF_PIPE, *counts("count"))
span("query_copy_shader", END_OF_PIPE, *counts("count"))

for draw in ("draw", "draw_multi", "draw_indexed", "draw_indexed_multi"):
    span(draw, END_OF_PIPE, *counts("count"), *shaders)
span("draw_indirect_byte_count", END_OF_PIPE, *counts("instance_count"), *shaders)
for draw in ("draw_indirect", "draw_indexed_indirect"):
    span(draw, END_OF_PIPE, *counts("draw_count"), *shaders)
for draw in ("draw_indirect_count", "draw_indexed_indirect_count"):
    span(draw, END_OF_PIPE, gpu_draw_count, *shaders)
span("draw_mesh", END_OF_PIPE, *groups)
span("draw_mesh_indirect", END_OF_PIPE, *counts("draw_count"))
span("draw_mesh_indirect_count", END_OF_PIPE, gpu_draw_count)
span("compute", AFTER_COMPUTE, *groups, *hashes("cs"))
span("compute_indirect", AFTER_COMPUTE, gpu_groups, *hashes("cs"))

# The copies that u_trace_clone_append asks for.
span("trace_copy", END_OF_PIPE, *counts("count"))
span("trace_copy_cb", END_OF_PIPE, *counts("count"), cs=True)

span("as_build", END_OF_PIPE, *counts("n_tlas", "n_blas"))
for step in ("build_leaves", "morton_generate", "morton_sort"):
    span(f"as_{step}", WITH_PREVIOUS)
for algorithm in ("lbvh", "ploc"):
    span(f"as_{algorithm}_build_internal", WITH_PREVIOUS)
span("as_encode", WITH_PREVIOUS, *counts("n_leaves", "n_ir_leaves"))
span("as_copy", WITH_PREVIOUS)
span("rays", AFTER_COMPUTE, *groups)

# The reasons are not copied, so they must be literals.
span(
    "stall",
    TOP_OF_PIPE,
    Arg("uint32_t", "flags"),
    Arg("intel_ds_stall_cb_t", "decode_cb"),
    *(Arg("const char *", reason) for reason in reasons),
    tp_struct=[
        Arg("uint32_t", "decode_cb(flags)", "0x%x", name="flags"),
        *(Arg("const char *", reason, "%s") for reason in reasons),
    ],
    tp_print=stall_text(reasons),
    on=False,
)

utrace_generate(
    options.source,
    options.header,
    "struct intel_ds_device *device",
    trace_toggle_name="intel_gpu_tracepoint",
    trace_toggle_defaults=defaults,
    exported=True,
)
