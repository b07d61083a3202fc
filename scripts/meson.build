# A custom_target that runs a definition file passes `-p u_trace_generator_dir`, and lists
# `u_trace_generator` in depend_files.
u_trace_generator_dir = meson.current_source_dir()
u_trace_generator = []

foreach folder, names : {
  '.': ['u_trace.py'],
  'u_trace_gen': [
    '__init__.py',
    'arguments.py',
    'errors.py',
    'formats.py',
    'output.py',
    'tracepoints.py',
  ],
  'u_trace_gen/templates': ['header.h.mako', 'perfetto.h.mako', 'source.cpp.mako'],
}
  foreach name : names
    u_trace_generator += files(folder / name)
    if not meson.is_subproject()
      install_data(folder / name, install_dir: get_option('datadir') / 'drvtrace/generator' / folder)
    endif
  endforeach
endforeach
