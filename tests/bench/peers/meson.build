if is_variable('dep_vulkan_app')
  benchmark(
    'memory beside RADV',
    python,
    args: [
      files('beside_radv.py'),
      executable('buffer_churn', 'buffer_churn.cpp', dependencies: [dep_vulkan_app, dep_drvtrace]),
      shared_module('fake_ftrace', 'fake_ftrace.c', dependencies: dep_dl),
      drvtrace_command,
    ],
    depends: layer,
    timeout: 600,
  )
endif

unshare = find_program('unshare', required: false)
if tracy_allowed.allowed() and unshare.found()
  tracy_zones = executable(
    'tracy_zones',
    'tracy_zones.cpp',
    cpp_args: ['-idirafter', tracy_prefix / 'include/tracy'],
    link_args: [tracy_client, '-Wl,--allow-shlib-undefined'],
    build_rpath: fs.parent(tracy_client),
    dependencies: [dep_vulkan_headers, dep_benchmark],
  )
  benchmark('zones of Tracy', unshare, args: ['--map-root-user', '--net', tracy_zones])
endif
