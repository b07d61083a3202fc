lib_sources += files(
  'api.cpp',
  'gpu_clock.cpp',
  'inbox.cpp',
  'perfetto_encoder.cpp',
  'timeline.cpp',
  'trace_file.cpp',
)
