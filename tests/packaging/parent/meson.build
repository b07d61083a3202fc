# A driver's build, in C alone. test_packaging.py adds the sources and the wrap file.
project('parent', 'c')

drvtrace = dependency('drvtrace', static: get_option('default_library') == 'static')
executable('memory', 'driver.c', dependencies: drvtrace)

if get_option('tracepoints')
  tracepoints = custom_target(
    input: 'my_tracepoints.py',
    output: ['my_tracepoints.c', 'my_tracepoints.h'],
    command: ['/usr/bin/python3', '@INPUT@', drvtrace.get_variable('generator_dir'), '@OUTPUT@'],
  )
  executable('timeline', ['timeline.c', tracepoints], dependencies: drvtrace)
endif
