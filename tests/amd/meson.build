if not with_amd
  subdir_done()
endif

dep_fake_gpu = declare_dependency(
  link_with: static_library('fake_gpu', 'fake_gpu.cpp', include_directories: inc_public),
  include_directories: include_directories('.'),
  dependencies: dep_drvtrace,
)

# For docs/examples/amd.
dep_fake_example_gpu = declare_dependency(
  link_with: static_library('fake_example_gpu', 'fake_example_gpu.cpp', include_directories: inc_public),
  dependencies: dep_fake_gpu,
)
amd_python_tests = files('test_examples.py')
if with_tools.allowed()
  amd_python_tests += files('test_command.py', 'test_report.py')
endif

foreach name : ['capture', 'faults', 'file', 'markers']
  program = executable(
    'test_' + name,
    'test_' + name + '.cpp',
    dependencies: [dep_test, dep_fake_gpu, dep_drvtrace_internal],
  )
  test('amd ' + name, program, env: test_env, suite: 'amd')
endforeach

libdrm_spy = shared_module('drm_spy', 'libdrm_spy.c', dependencies: [dep_libdrm_amdgpu, dep_dl])
