dep_cmocka = dependency('cmocka', required: with_tests)
if not dep_cmocka.found()
  subdir_done()
endif

# What every C test links: the public API, cmocka and support/harness.h.
dep_test = declare_dependency(
  link_with: static_library('harness', 'support/harness.c', dependencies: dep_cmocka),
  include_directories: include_directories('support'),
  dependencies: [dep_drvtrace, dep_cmocka, dep_threads],
)

# For Python tests: test(NAME, python, args: [pytest, files('test_x.py')], env: test_env).
pytest = ['-B', '-m', 'pytest', '-q']
test_env = {
  'TEST_BUILD_DIR': meson.project_build_root(),
  'TEST_SOURCE_DIR': meson.project_source_root(),
}

subdir('util')
subdir('capture')
subdir('tracepoint')
subdir('timeline')
subdir('memory')
subdir('vulkan')
subdir('intel')
subdir('amd')
subdir('layer')
subdir('tools')
subdir('faults')
subdir('report')

if not meson.is_subproject() and with_layer.allowed() and with_amd and dep_libdrm.found()
  test(
    'layout',
    python,
    args: [pytest, files('test_layout.py')],
    env: test_env,
    depends: [libdrvtrace, layer],
    suite: 'native',
    timeout: 300,
  )
endif

if get_option('benchmarks')
  dep_benchmark = dependency('benchmark')
  subdir('bench')
endif
if get_option('fuzzers')
  subdir('fuzz')
endif
