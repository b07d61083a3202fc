report_deps = [dep_drvtrace_internal, dependency('libzstd'), dependency('zlib')]

# All but the formats, which register themselves and so are linked as objects.
dep_report = declare_dependency(
  link_with: static_library(
    'report',
    'diff.cpp',
    'input.cpp',
    'rdf_reader.cpp',
    'render_data.cpp',
    'render_text.cpp',
    'report.cpp',
    dependencies: report_deps,
  ),
  dependencies: report_deps,
)

pftrace_sources = files('pftrace_reader.cpp', 'pftrace_report.cpp')
tool_sources += files('commands.cpp') + pftrace_sources
tool_deps += dep_report
