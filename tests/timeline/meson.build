test('gpu_clock', executable('test_gpu_clock', 'test_gpu_clock.c', dependencies: dep_test))

scripted_driver = executable('scripted_driver', 'scripted_driver.c', dependencies: dep_test)
subdir('fake_tracy')
foreach name : ['trace_file', 'recorder', 'traced', 'tracy']
  test(
    name,
    python,
    args: [pytest, files('test_@0@.py'.format(name)), '-k', 'not real_client'],
    env: test_env,
    depends: [scripted_driver, fake_tracy_module],
    timeout: 120,
  )
endforeach
test(
  'tracy client',
  python,
  args: [pytest, files('test_tracy.py'), '-k', 'real_client'],
  env: test_env,
  depends: [scripted_driver, tracy_module],
  suite: 'native',
)
