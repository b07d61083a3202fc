# Each folder adds to these, and depends only on the folders before it.
lib_sources = []
lib_headers = [] # public ones that are generated
lib_args = []
lib_deps = [dep_threads, dep_dl, dep_vulkan_headers, dep_json]

subdir('util')
subdir('common/capture')
subdir('common/tracepoint')
subdir('common/timeline')
subdir('common/memory')
subdir('common/vulkan')
subdir('intel')
subdir('amd')

libdrvtrace_static = static_library(
  'drvtrace',
  lib_sources,
  cpp_args: lib_args,
  include_directories: [inc_public, inc_private],
  dependencies: lib_deps,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  install: not meson.is_subproject(),
)

# Keeps a driver's copy private, so that it cannot clash with the layer's or another driver's.
hide_static_symbols = '-Wl,--exclude-libs,libdrvtrace.a'

dep_drvtrace = declare_dependency(
  link_with: libdrvtrace_static,
  link_args: hide_static_symbols,
  sources: lib_headers,
  include_directories: inc_public,
  dependencies: dep_vulkan_headers,
  variables: {'generator_dir': meson.project_source_root() / 'scripts'},
)
meson.override_dependency('drvtrace', dep_drvtrace)

# For the command and for tests, which share format descriptions with the library.
dep_drvtrace_internal = declare_dependency(
  include_directories: inc_private,
  dependencies: [dep_drvtrace, lib_deps],
)

if not meson.is_subproject()
  libdrvtrace = shared_library(
    'drvtrace',
    link_whole: libdrvtrace_static,
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libdrvtrace.map',
    link_depends: 'libdrvtrace.map',
    dependencies: lib_deps,
    version: meson.project_version(),
    install: true,
  )
  install_subdir('../include/drvtrace', install_dir: get_option('includedir'))

  import('pkgconfig').generate(
    name: 'drvtrace',
    description: 'GPU memory traces, thread traces and timelines for Vulkan drivers',
    libraries: ['-L${libdir}', '-ldrvtrace'],
    libraries_private: [hide_static_symbols, '-lstdc++', '-lm', lib_deps],
    # Not ${prefix}, in which a space would be escaped.
    unescaped_variables: {
      'generator_dir': get_option('prefix') / get_option('datadir') / 'drvtrace/generator',
    },
  )
endif

if with_layer.allowed()
  subdir('layer')
endif
if with_tools.allowed()
  subdir('tools')
endif
