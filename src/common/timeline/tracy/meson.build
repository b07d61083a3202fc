# The client's file is needed to inspect it, which dependency() cannot give.
fs = import('fs')
tracy_client = ''
foreach prefix : get_option('cmake_prefix_path') + ['/usr/local', '/usr']
  foreach libdir : ['lib', get_option('libdir')]
    if tracy_client == '' and fs.exists(prefix / libdir / 'libTracyClient.so')
      tracy_client = prefix / libdir / 'libTracyClient.so'
      tracy_prefix = prefix
    endif
  endforeach
endforeach
tracy_allowed = with_tracy.require(
  tracy_client != '',
  error_message: 'libTracyClient.so is missing; name its prefix in -Dcmake_prefix_path',
)
if not tracy_allowed.allowed()
  subdir_done()
endif

# module.cpp keeps the client off the network by replacing these.
relocations = run_command('readelf', '--relocs', '--wide', tracy_client, check: true).stdout()
foreach symbol : ['5tracy9GetEnvVar', '12UdpBroadcast4Open', '8Profiler19InstallCrashHandler']
  tracy_allowed = tracy_allowed.require(
    relocations.contains(symbol),
    error_message: 'this Tracy client cannot be kept off the network; build it with GCC, without LTO',
  )
endforeach
if not tracy_allowed.allowed()
  subdir_done()
endif

tracy_module = shared_module(
  'drvtrace-tracy',
  'module.cpp',
  cpp_args: ['-DTRACY_ENABLE', '-idirafter', tracy_prefix / 'include/tracy'],
  include_directories: [inc_public, inc_private],
  link_args: tracy_client,
  gnu_symbol_visibility: 'inlineshidden',
  build_rpath: fs.parent(tracy_client),
  install_rpath: fs.parent(tracy_client),
  install: true,
)
