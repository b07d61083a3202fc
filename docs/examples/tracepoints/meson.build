my_tracepoints = custom_target(
  'my_tracepoints',
  input: 'my_tracepoints.py',
  output: ['my_tracepoints.c', 'my_tracepoints.h'],
  command: [python, '-B', '@INPUT@', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
)
tracepoint_example = executable(
  'timeline',
  ['timeline.c', my_tracepoints],
  c_args: '-Wno-unused-parameter',
  dependencies: dep_drvtrace,
)
test(
  'tracepoint_example',
  python,
  args: [pytest, files('../../../tests/tracepoint/test_example.py')],
  env: test_env,
  depends: tracepoint_example,
)
