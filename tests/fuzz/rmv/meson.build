if not with_tools.allowed()
  subdir_done()
endif

# New inputs go to the first folder.
corpus = meson.current_build_dir() / 'corpus'
run_command('mkdir', '-p', corpus, check: true)

test(
  'fuzz rmv',
  executable(
    'fuzz_rmv',
    ['fuzz_rmv.cpp', rmv_report_source],
    dependencies: dep_rmv_reader,
    link_args: '-fsanitize=fuzzer',
  ),
  args: [
    ['-max_total_time=20', '-seed=1', '-max_len=8192'],
    [corpus, meson.project_source_root() / 'tests/data/rmv'],
  ],
  suite: 'fuzz',
  timeout: 120,
)
