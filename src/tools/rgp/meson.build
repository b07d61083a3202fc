# The reader needs only the format's header, so it is built without the amd feature too.
rgp_reader_sources = files('reader.cpp', 'report.cpp')
tool_sources += rgp_reader_sources
