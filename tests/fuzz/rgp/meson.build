if not with_tools.allowed()
  subdir_done()
endif

# New inputs go to the first folder.
corpus = meson.current_build_dir() / 'corpus'
run_command('mkdir', '-p', corpus, check: true)

# The compute example's capture on the fake GPU, and RADV's files.
samples = [meson.current_source_dir() / 'samples', meson.project_source_root() / 'tests/data/amd']

test(
  'fuzz rgp',
  executable(
    'fuzz_rgp',
    'fuzz_rgp.cpp',
    rgp_reader_sources,
    dependencies: dep_report,
    link_args: '-fsanitize=fuzzer',
  ),
  args: ['-max_total_time=20', '-seed=1', '-max_len=16384', corpus, samples],
  suite: 'fuzz',
  timeout: 120,
)
