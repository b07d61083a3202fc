glslang = find_program('glslangValidator', required: with_tests)
if not (with_layer.allowed() and with_tools.allowed() and glslang.found())
  warning('The layer is not tested: that takes the layer, the command and glslangValidator.')
  subdir_done()
endif

shaders = []
foreach name : ['cover.vert', 'empty.mesh', 'empty.rgen', 'spin.comp', 'spin.frag']
  shaders += custom_target(
    input: '../support/shaders' / name,
    output: name + '.h',
    command: [
      [glslang, '--quiet', '--target-env', name.startswith('empty') ? 'vulkan1.2' : 'vulkan1.0'],
      ['--vn', name.underscorify(), '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endforeach

# support/vulkan_app.hpp
dep_vulkan_app = declare_dependency(
  link_with: static_library('vulkan_app', '../support/vulkan_app.cpp', shaders),
  sources: get_option('b_sanitize') == 'none' ? [] : files('../support/keep_libraries.c'),
  include_directories: include_directories('../support'),
  dependencies: [dependency('vulkan'), dep_threads, dep_dl],
)

layer_test_programs = [
  layer,
  drvtrace_command,
  shared_module('quirks_layer', 'quirks_layer.c', dependencies: dep_vulkan_headers),
  executable(
    'scenario',
    ['scenario_buffers.cpp', 'scenario_extensions.cpp', 'scenario_process.cpp', 'scenario_zones.cpp'],
    shaders,
    dependencies: [dep_vulkan_app, dep_drvtrace],
    export_dynamic: true,
  ),
]
configure_file(input: 'quirks_layer.json', output: '@PLAINNAME@', copy: true)

foreach name : ['spans', 'captures', 'zones', 'extensions', 'real_programs']
  test(
    'layer ' + name,
    python,
    args: [pytest, files('test_@0@.py'.format(name))],
    env: test_env,
    depends: layer_test_programs,
    timeout: 900,
    suite: name in ['extensions', 'real_programs'] ? 'native' : [],
  )
endforeach
subdir('memory')
