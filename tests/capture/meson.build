dep_probe = declare_dependency(
  link_with: static_library('probe', 'probe.c', dependencies: dep_test),
  dependencies: dep_test,
)

foreach name : ['triggers', 'manager']
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: dep_probe)
  test('capture ' + name, program, timeout: 120)
endforeach

if with_tools.allowed()
  test(
    'capture remote',
    python,
    args: [pytest, files('test_remote.py')],
    env: test_env,
    depends: [drvtrace_command, executable('idle_driver', 'idle_driver.c', dependencies: dep_probe)],
    timeout: 300,
  )
endif
