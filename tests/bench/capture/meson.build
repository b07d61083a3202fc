benchmark(
  'session hooks',
  executable('bench_hooks', 'bench_hooks.cpp', dependencies: [dep_drvtrace, dep_benchmark]),
)
