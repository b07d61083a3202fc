vk_xml = dependency('vulkan').get_variable(pkgconfig: 'prefix') / 'share/vulkan/registry/vk.xml'

layer_sources = files(
  'device.cpp',
  'device_request.cpp',
  'frames.cpp',
  'hidden_modes.cpp',
  'instance.cpp',
  'timing.cpp',
  'timing_commands.cpp',
)
subdir('memory')
layer_sources += custom_target(
  'layer_dispatch',
  input: ['generate_dispatch.py', vk_xml],
  output: ['dispatch.hpp', 'dispatch.cpp', 'work_hooks.cpp'],
  command: [python, '-B', '@INPUT@', '@OUTPUT@'],
  depend_files: files(
    'templates/dispatch.cpp.mako',
    'templates/dispatch.hpp.mako',
    'templates/work_hooks.cpp.mako',
  ),
)

# It stays loaded, since an application may destroy an instance and leave a device's threads running.
layer = shared_module(
  'VkLayer_drvtrace',
  layer_sources,
  dependencies: dep_drvtrace_internal,
  link_args: '-Wl,-z,nodelete,--version-script=' + meson.current_source_dir() / 'layer.map',
  link_depends: 'layer.map',
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
)

# The loader looks for this path under each data folder, and this one serves the build tree.
subdir('vulkan/implicit_layer.d')
