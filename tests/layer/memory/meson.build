configure_file(input: 'reporting_layer.json', output: '@PLAINNAME@', copy: true)

test(
  'layer memory',
  python,
  args: [pytest, files('test_memory.py')],
  env: test_env,
  depends: [
    layer_test_programs,
    executable('memory_app', 'memory_app.cpp', dependencies: dependency('vulkan')),
    shared_module('reporting_layer', 'reporting_layer.c', dependencies: dep_vulkan_headers),
  ],
  timeout: 300,
)
