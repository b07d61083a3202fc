memory_example = executable('memory_example', 'driver.c', dependencies: dep_drvtrace)
if with_tools.allowed()
  test(
    'memory example',
    python,
    args: [pytest, files('../../../tests/memory/test_memory_example.py')],
    env: test_env,
    depends: [memory_example, drvtrace_command],
  )
endif
