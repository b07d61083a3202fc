test('gpu_clock', executable('test_gpu_clock', 'test_gpu_clock.c', dependencies: dep_test))

scripted_driver = executable('scripted_driver', 'scripted_driver.c', dependencies: dep_test)
subdir('fake_tracy')
foreach name : ['trace_file', 'recorder', 'traced', 'tracy']
  test(
    name,
    python,
    args: [pytest, files('test_@0@.py'.format(name)), '-m', 'not native'],
    env: test_env,
    depends: [scripted_driver, fake_tracy_module],
    timeout: 120,
  )
endforeach
test(
  'timeline natively',
  python,
  args: [pytest, files('test_recorder.py', 'test_tracy.py'), '-m', 'native'],
  env: test_env,
  depends: [scripted_driver, tracy_module],
  suite: 'native',
  timeout: 120,
)
