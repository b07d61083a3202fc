cpp.has_header('CLI/CLI.hpp', required: true)

# Each subfolder adds its readers and commands.
tool_sources = []
tool_deps = [dep_drvtrace_internal]
