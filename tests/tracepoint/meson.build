sample_tracepoints = custom_target(
  'sample_tracepoints',
  input: 'sample_tracepoints.py',
  output: ['sample_tracepoints.cpp', 'sample_tracepoints.h', 'sample_tracepoints_perfetto.h'],
  command: [python, '-B', '@INPUT@', '-p', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
)
other_tracepoints = custom_target(
  'other_tracepoints',
  input: 'other_tracepoints.py',
  output: ['other_tracepoints.cpp', 'other_tracepoints.h'],
  command: [python, '-B', '@INPUT@', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
)

dep_fake_driver = declare_dependency(
  link_with: static_library(
    'fake_driver',
    ['fake_driver.c', sample_tracepoints, other_tracepoints],
    dependencies: dep_drvtrace,
  ),
  sources: [sample_tracepoints[1], sample_tracepoints[2], other_tracepoints[1]],
  include_directories: include_directories('.'),
  dependencies: dep_drvtrace,
)

foreach name, source : {
  'runtime': 'test_runtime.c',
}
  program = executable('test_' + name, source, dependencies: [dep_fake_driver, dep_test])
  test('tracepoint_' + name, program)
endforeach
