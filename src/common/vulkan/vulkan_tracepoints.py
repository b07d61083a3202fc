"""The tracepoints of the layer and of zones."""

import argparse
import sys


def define_tracepoints() -> None:
    from u_trace import ForwardDecl, Header, Tracepoint
    from u_trace import TracepointArg as Arg
    from u_trace import TracepointArgBlob as Blob

    Header("common/vulkan/events.hpp")
    ForwardDecl("struct drvtrace_vk_spans")

    def point(name: str, kind: str, args: list[Arg]) -> None:
        Tracepoint(
            f"vk_{name}",
            args=args,
            tp_perfetto=f"on_vk_{name}",
            tp_type=f"u_tracepoint_type_{kind}",
        )

    def span(name: str, args: list[Arg]) -> None:
        point(f"begin_{name}", "begin_range", args)
        point(f"end_{name}", "end_range", [])

    def text(name: str) -> list[Arg]:
        return [
            Arg(type="size_t", var="length"),
            Arg(type="str", var=name, c_format="%s", length_arg="length + 1", copy_func="memcpy"),
        ]

    def blob(struct: str, name: str) -> Arg:
        return Blob(
            type=f"struct {struct}",
            var=name,
            c_format="%s",
            to_prim_type=f"drvtrace_vk_format_{name}({{}})",
            length_arg=f"sizeof(struct {struct})",
        )

    handle = Arg(type="uint64_t", var="handle", c_format='0x%" PRIx64 "')
    site = Arg(
        type="const struct drvtrace_zone_site *",
        var="site",
        c_format="%s",
        to_prim_type="{}->name",
    )
    extent = [Arg(type="uint32_t", var=side, c_format="%u") for side in ("width", "height")]

    span(
        "command_buffer", [handle, Arg(type="bool", var="secondary", c_format="%u"), *text("name")]
    )
    span("render_pass", [handle, *extent, *text("name")])
    span("label", text("label"))
    span("queue_label", text("label"))
    span("command", [blob("drvtrace_vk_args", "args"), *text("pipeline")])
    span("zone", [site])
    point("begin_transient_zone", "begin_range", [site, *text("name")])

    # These two qualify what follows.
    point("untimed", "marker", [Arg(type="const char *", var="reason", c_format="%s")])
    point("callstack", "marker", [blob("drvtrace_vk_callstack", "callstack")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-p", "--import-path", required=True)
    parser.add_argument("--utrace-src", required=True)
    parser.add_argument("--utrace-hdr", required=True)
    args = parser.parse_args()
    sys.path.insert(0, args.import_path)

    from u_trace import utrace_generate

    define_tracepoints()
    utrace_generate(
        cpath=args.utrace_src, hpath=args.utrace_hdr, ctx_param="struct drvtrace_vk_spans *spans"
    )


if __name__ == "__main__":
    main()
