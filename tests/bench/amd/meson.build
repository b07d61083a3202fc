if with_amd
  benchmark(
    'thread traces',
    executable('bench_sqtt', 'bench_sqtt.cpp', dependencies: [dep_fake_gpu, dep_benchmark]),
    timeout: 300,
  )
  if is_variable('dep_vulkan_app')
    benchmark(
      'markers beside RADV',
      find_program('on_shim'),
      args: executable(
        'bench_markers',
        'bench_markers.cpp',
        include_directories: include_directories('../../../src'),
        dependencies: [dep_fake_gpu, dep_vulkan_app, dep_benchmark],
      ),
      timeout: 300,
    )
  endif
endif
