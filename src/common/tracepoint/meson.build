lib_sources += files(
  'blocks.cpp',
  'clone.cpp',
  'context.cpp',
  'fields.cpp',
  'markers.cpp',
  'output.cpp',
  'printer.cpp',
  'process.cpp',
  'ranges.cpp',
  'record.cpp',
  'resolver.cpp',
  'variables.cpp',
)

if not meson.is_subproject()
  install_subdir(meson.project_source_root() / 'include/util', install_dir: get_option('includedir'))
endif
