# These read their files back with the command's reader.
dep_memory_test = disabler()
if not with_tools.allowed()
  subdir_done()
endif

dep_memory_test = declare_dependency(
  link_with: static_library('traced', 'traced.cpp', dependencies: [dep_test, dep_rmv_reader]),
  include_directories: include_directories('.'),
  dependencies: [dep_test, dep_rmv_reader],
)

foreach name : ['queue', 'limits', 'captures', 'histories', 'crashes', 'descriptions']
  test(
    'memory ' + name,
    executable(
      'test_' + name,
      'test_@0@.cpp'.format(name),
      link_args: {'queue': '-Wl,--wrap=mmap64', 'crashes': '-Wl,--wrap=pwrite64'}.get(name, []),
      dependencies: dep_memory_test,
    ),
    timeout: 300,
  )
endforeach

test(
  'memory report',
  python,
  args: [pytest, files('test_rmv_report.py')],
  env: test_env,
  depends: drvtrace_command,
  timeout: 120,
)
