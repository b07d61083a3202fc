test(
  'fuzz traced',
  executable(
    'fuzz_traced',
    'fuzz_traced.cpp',
    dependencies: dep_drvtrace_internal,
    link_args: '-fsanitize=fuzzer',
  ),
  args: ['-max_total_time=20', '-seed=1'],
  suite: 'fuzz',
  timeout: 120,
)
