lib_sources += files(
  'api.cpp',
  'capture.cpp',
  'config.cpp',
  'hotkey.cpp',
  'monitor.cpp',
  'options.cpp',
  'remote.cpp',
  'session.cpp',
  'session_config.cpp',
  'session_save.cpp',
  'trigger_file.cpp',
  'window.cpp',
)

# Headers only: libxcb is loaded when an application shows an X11 window.
dep_xcb = dependency('xcb', required: get_option('x11'))
if dep_xcb.found()
  lib_args += '-DHAVE_XCB'
  lib_deps += dep_xcb.partial_dependency(compile_args: true, includes: true)
endif
