tool_sources += files('chip_file.cpp', 'command.cpp', 'decode.cpp')
tool_deps += declare_dependency(compile_args: '-DHAVE_AMD')
