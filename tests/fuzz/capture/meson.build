test(
  'fuzz config',
  executable(
    'fuzz_config',
    'fuzz_config.cpp',
    dependencies: dep_drvtrace_internal,
    link_args: '-fsanitize=fuzzer',
  ),
  args: ['-max_total_time=20', '-seed=1', '-dict=' + meson.current_source_dir() / 'config.dict'],
  suite: 'fuzz',
  timeout: 120,
)
