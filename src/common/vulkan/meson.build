lib_sources += files(
  'api.cpp',
  'events.cpp',
  'gpu.cpp',
  'queries.cpp',
  'queue.cpp',
  'recording.cpp',
  'seams.cpp',
  'spans.cpp',
  'submission.cpp',
  'timer.cpp',
)
lib_sources += custom_target(
  'vulkan_tracepoints',
  input: 'vulkan_tracepoints.py',
  output: ['vulkan_tracepoints.cpp', 'vulkan_tracepoints.h'],
  command: [
    [python, '-B', '@INPUT@', '-p', u_trace_generator_dir],
    ['--utrace-src', '@OUTPUT0@', '--utrace-hdr', '@OUTPUT1@'],
  ],
  depend_files: u_trace_generator,
)
subdir('memory')
