project(
  'drvtrace',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'cpp_std=gnu++20', 'warning_level=2', 'buildtype=debugoptimized'],
)

cpp = meson.get_compiler('cpp')

# Parameter structs are meant to be initialised in part.
add_project_arguments('-Wno-missing-field-initializers', language: ['c', 'cpp'])
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', language: ['c', 'cpp'])
# With locales, fmt 10 gives every file a static constructor. The separator turns them off.
add_project_arguments('-DFMT_HEADER_ONLY', '-DFMT_STATIC_THOUSANDS_SEPARATOR=\',\'', language: 'cpp')
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: ['c', 'cpp'])
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: ['c', 'cpp'])
endif

# A driver that pulls in the subproject wants the library alone.
with_layer = get_option('layer').disable_auto_if(meson.is_subproject())
with_tools = get_option('tools').disable_auto_if(meson.is_subproject())
with_tracy = get_option('tracy').disable_auto_if(meson.is_subproject())
with_tests = get_option('tests').disable_auto_if(meson.is_subproject())

# The distribution's Mako may belong to a Python other than the first on PATH.
python = import('python').find_installation('python3', modules: ['mako'], required: false)
if not python.found()
  python = import('python').find_installation('/usr/bin/python3', modules: ['mako'])
endif

# Takes a folder and another, each under the prefix or absolute, and prints the way to the first.
relative_path = [
  python,
  '-c',
  'import os, sys; print(os.path.relpath(*(os.path.join(sys.argv[1], p) for p in sys.argv[2:])))',
  get_option('prefix'),
]

dep_threads = dependency('threads')
dep_dl = cpp.find_library('dl', required: false)
dep_vulkan_headers = dependency('vulkan').partial_dependency(compile_args: true, includes: true)
dep_json = dependency('nlohmann_json')
foreach header : ['fmt/format.h', 'protozero/pbf_writer.hpp', 'tsl/robin_map.h']
  cpp.has_header(header, required: true)
endforeach

inc_public = include_directories('include')
inc_private = include_directories('src')

subdir('scripts')
subdir('src')
if with_tests.allowed()
  subdir('tests')
  if dep_cmocka.found()
    subdir('docs/examples')
  endif
endif
