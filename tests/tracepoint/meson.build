# One is built as C, and the other as C++.
sample_tracepoints = custom_target(
  'sample_tracepoints',
  input: 'sample_tracepoints.py',
  output: ['sample_tracepoints.c', 'sample_tracepoints.h', 'sample_tracepoints_perfetto.h'],
  command: [python, '-B', '@INPUT@', '-p', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
)
other_tracepoints = custom_target(
  'other_tracepoints',
  input: 'other_tracepoints.py',
  output: ['other_tracepoints.cpp', 'other_tracepoints.h'],
  command: [python, '-B', '@INPUT@', u_trace_generator_dir, '@OUTPUT@'],
  depend_files: u_trace_generator,
)

dep_fake_driver = declare_dependency(
  link_with: static_library(
    'fake_driver',
    ['fake_driver.c', sample_tracepoints, other_tracepoints],
    dependencies: dep_drvtrace,
  ),
  sources: [sample_tracepoints[1], sample_tracepoints[2], other_tracepoints[1]],
  include_directories: include_directories('.'),
  dependencies: dep_drvtrace,
)

foreach name, sources : {
  'fields': 'test_fields.cpp',
  'model': ['test_model.c', 'model.c'],
  'runtime': 'test_runtime.c',
}
  program = executable('test_' + name, sources, dependencies: [dep_fake_driver, dep_test])
  test('tracepoint_' + name, program, timeout: 120)
endforeach

scripted_tracers = [
  executable('scripted_tracer', 'scripted_tracer.c', dependencies: [dep_fake_driver, dep_dl]),
  shared_module(
    'scripted_module',
    'scripted_tracer.c',
    name_prefix: '',
    dependencies: [dep_fake_driver, dep_dl],
  ),
]
test(
  'tracepoint_output',
  python,
  args: [pytest, files('test_output.py')],
  env: test_env,
  depends: scripted_tracers,
  timeout: 120,
)

compile_command = ' '.join(cpp.cmd_array() + get_option('cpp_args'))
sanitizers = get_option('b_sanitize') == 'none' ? [] : ['-fsanitize=' + get_option('b_sanitize')]
test(
  'tracepoint_generator',
  python,
  args: [pytest, files('test_generator.py')],
  env: test_env + {
    'TEST_CC': ' '.join(meson.get_compiler('c').cmd_array()),
    'TEST_CXX': compile_command,
    'TEST_LINK_ARGS': ' '.join(get_option('cpp_link_args') + sanitizers),
  },
  depends: libdrvtrace_static,
  timeout: 120,
)
