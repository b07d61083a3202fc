configure_file(input: 'mock_layer.json', output: '@PLAINNAME@', copy: true)

memory_test_programs = [
  layer_test_programs,
  executable(
    'memory_app',
    ['memory_app.cpp', 'counted_device.cpp', shaders],
    dependencies: dep_vulkan_app,
  ),
  shared_module('mock_layer', 'mock_layer.c', dependencies: dep_vulkan_headers),
]

# vkcube and the DRM shim cannot run with a sanitised or 32-bit layer. The newer lavapipe is
# 64-bit only.
foreign = '(vkcube or address_report or newer_lavapipe)'
foreach name, selection : {'memory': 'not ' + foreign, 'memory of real programs': foreign}
  test(
    'layer ' + name,
    python,
    args: [pytest, files('test_memory.py'), '-k', selection],
    env: test_env,
    depends: memory_test_programs,
    timeout: 300,
    suite: selection == foreign ? 'native' : [],
  )
endforeach
