rmv_reader_sources = files('container.cpp', 'replay.cpp', 'report.cpp')
tool_sources += rmv_reader_sources
