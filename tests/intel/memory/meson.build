if not with_intel
  subdir_done()
endif

test(
  'intel memory',
  executable('test_intel_memory', 'test_loggers.cpp', dependencies: [dep_memory_test, dep_libdrm]),
)
