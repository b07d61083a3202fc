if not with_tools.allowed()
  subdir_done()
endif

test('input', executable('test_input', 'test_input.cpp', dependencies: [dep_test, dep_report]))
foreach name : ['timeline_report', 'diff']
  test(
    name,
    python,
    args: [pytest, files('test_@0@.py'.format(name))],
    env: test_env,
    depends: drvtrace_command,
    timeout: 120,
  )
endforeach

if is_variable('layer')
  test(
    'run_summary',
    python,
    args: [pytest, files('test_run_summary.py')],
    env: test_env,
    depends: [drvtrace_command, layer, scripted_driver],
  )
endif
