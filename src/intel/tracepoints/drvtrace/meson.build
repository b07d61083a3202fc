intel_tracepoints = custom_target(
  'intel_tracepoints',
  input: '../intel_tracepoints.py',
  output: ['intel_tracepoints.cpp', 'intel_tracepoints.h'],
  command: [python, '-B', '@INPUT@', '-p', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
  install: not meson.is_subproject(),
  install_dir: [false, get_option('includedir') / 'drvtrace'],
)
