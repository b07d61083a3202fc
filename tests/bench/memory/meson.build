benchmark(
  'memory',
  executable('bench_memory', 'bench_memory.cpp', dependencies: [dep_drvtrace, dep_benchmark]),
  timeout: 300,
)
