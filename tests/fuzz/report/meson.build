if not with_tools.allowed()
  subdir_done()
endif

corpora = custom_target(
  'report_corpora',
  input: 'seeds.py',
  output: ['pftrace_corpus', 'rdf_corpus'],
  command: [python, '-B', '@INPUT@', '@OUTPUT@'],
)
foreach name, parts : {'pftrace': [pftrace_sources, corpora[0]], 'rdf': [[], corpora[1]]}
  test(
    'fuzz ' + name,
    executable(
      'fuzz_' + name,
      ['fuzz_@0@.cpp'.format(name), parts[0]],
      dependencies: dep_report,
      link_args: '-fsanitize=fuzzer',
    ),
    args: ['-max_total_time=20', '-seed=1', parts[1].full_path()],
    depends: corpora,
    suite: 'fuzz',
    timeout: 120,
  )
endforeach
