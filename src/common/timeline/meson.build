lib_sources += files(
  'api.cpp',
  'gpu_clock.cpp',
  'inbox.cpp',
  'perfetto_encoder.cpp',
  'perfetto_spans.cpp',
  'recorder.cpp',
  'timeline.cpp',
  'trace_file.cpp',
  'traced_connection.cpp',
  'traced_producer.cpp',
  'tracy_sink.cpp',
)
lib_args += '-DTRACY_MODULE_DIR="@0@"'.format(get_option('prefix') / get_option('libdir'))

tracy_module = []
subdir('tracy')
lib_sources += files('tracepoint_bridge.cpp')
