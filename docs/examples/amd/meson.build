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

test(
  'amd examples',
  python,
  args: [pytest, amd_examples_test],
  env: test_env,
  depends: amd_examples,
  suite: 'amd',
)
