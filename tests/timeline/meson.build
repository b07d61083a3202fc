test('gpu_clock', executable('test_gpu_clock', 'test_gpu_clock.c', dependencies: dep_test))

scripted_driver = executable('scripted_driver', 'scripted_driver.c', dependencies: dep_drvtrace)
foreach name : ['trace_file']
  test(
    name,
    python,
    args: [pytest, files('test_@0@.py'.format(name))],
    env: test_env,
    depends: scripted_driver,
    timeout: 120,
  )
endforeach
