benchmark(
  'zones',
  executable('bench_zones', 'bench_zones.cpp', dependencies: [dep_fake_vulkan, dep_benchmark]),
)

if is_variable('dep_vulkan_app')
  benchmark(
    'layer',
    drvtrace_command,
    args: [
      ['run', '--quiet', '--'],
      executable('bench_layer', 'bench_layer.cpp', dependencies: dep_vulkan_app),
    ],
    depends: layer,
    timeout: 600,
  )
endif
