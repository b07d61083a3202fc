benchmark(
  'timeline',
  executable(
    'bench_timeline',
    'bench_timeline.cpp',
    dependencies: [dep_drvtrace_internal, dep_benchmark],
  ),
  timeout: 300,
)
