lib_sources += files('describe.cpp', 'formats.cpp')
