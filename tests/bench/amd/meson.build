if with_amd
  benchmark(
    'thread traces',
    executable('bench_sqtt', 'bench_sqtt.cpp', dependencies: [dep_fake_gpu, dep_benchmark]),
    timeout: 300,
  )
endif
