# support/fake_vulkan.hpp
dep_fake_vulkan = declare_dependency(
  link_with: static_library('fake_vulkan', '../support/fake_vulkan.cpp', dependencies: dep_drvtrace),
  include_directories: include_directories('../support'),
  dependencies: [dep_drvtrace, dep_threads],
)

test(
  'vulkan timer',
  python,
  args: [pytest, files('test_timer.py')],
  env: test_env,
  depends: executable('random_program', 'random_program.cpp', dependencies: dep_fake_vulkan),
  timeout: 300,
)
