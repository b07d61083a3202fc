dep_rmv_reader = declare_dependency(
  link_with: static_library('rmv_reader', 'container.cpp', 'replay.cpp', dependencies: dep_report),
  dependencies: dep_report,
)
rmv_report_source = files('report.cpp')
tool_sources += rmv_report_source
tool_deps += dep_rmv_reader
