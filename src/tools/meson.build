cpp.has_header('CLI/CLI.hpp', required: true)

# Each subfolder adds its readers and commands.
tool_sources = []
tool_deps = [dep_drvtrace_internal]
tool_sources += files('capture.cpp', 'child.cpp', 'main.cpp', 'run.cpp')
subdir('report')
subdir('rmv')
subdir('rgp')
if with_amd
  subdir('sqtt')
endif

# The command finds the layer from where it stands itself.
to_data = run_command(relative_path, get_option('datadir'), get_option('bindir'), check: true)

drvtrace_command = executable(
  'drvtrace',
  tool_sources,
  cpp_args: [
    '-DDRVTRACE_VERSION="@0@"'.format(meson.project_version()),
    '-DDATA_DIR_FROM_COMMAND="@0@"'.format(to_data.stdout().strip()),
    '-DLAYER_MANIFEST="drvtrace.@0@.json"'.format(host_machine.cpu_family()),
  ],
  dependencies: tool_deps,
  install: true,
)
install_man('../../docs/drvtrace.1')
