if not with_amd
  subdir_done()
endif

# Each example is built for libdrm_amdgpu, and again for the tests' fake GPU.
amd_examples = []
foreach name : ['thread_trace', 'compute_runtime']
  amd_examples += [
    executable(name, name + '.c', 'gpu_amdgpu.c', dependencies: [dep_drvtrace, dep_libdrm_amdgpu]),
    executable(name + '_fake', name + '.c', dependencies: dep_fake_example_gpu),
  ]
endforeach

# The shim is a 64-bit preload, which displaces a sanitizer's runtime.
foreach name, selection : {'amd programs': 'not shim', 'amd programs on the shim': 'shim'}
  test(
    name,
    python,
    args: [pytest, '-k', selection, amd_python_tests],
    env: test_env,
    depends: [amd_examples, libdrm_spy, get_variable('drvtrace_command', [])],
    suite: selection == 'shim' ? ['amd', 'native'] : 'amd',
    timeout: 120,
  )
endforeach
