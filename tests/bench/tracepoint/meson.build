bench_tracepoints = custom_target(
  'bench_tracepoints',
  input: 'bench_tracepoints.py',
  output: ['bench_tracepoints.cpp', 'bench_tracepoints.h'],
  command: [python, '-B', '@INPUT@', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
)
benchmark(
  'tracepoint',
  executable(
    'bench_tracepoint',
    ['bench_tracepoint.cpp', bench_tracepoints],
    dependencies: [dep_drvtrace, dep_benchmark],
  ),
  timeout: 300,
)
