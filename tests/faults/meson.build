if with_tools.allowed()
  faulty_host = executable(
    'faulty_host',
    'faulty_host.cpp',
    dependencies: dep_fake_vulkan,
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=pwrite64',
  )
  test(
    'faults',
    python,
    args: [pytest, files('test_faults.py')],
    env: test_env,
    depends: [faulty_host, drvtrace_command],
    timeout: 900,
  )
endif

if not meson.is_subproject()
  test_unload = executable(
    'test_unload',
    'test_unload.c',
    c_args: '-DLIBRARY="@0@"'.format(libdrvtrace.full_path()),
    dependencies: [dep_test, dep_dl],
  )
  test('unload', test_unload, depends: libdrvtrace)
endif
