lib_sources += files('file.cpp', 'log.cpp', 'process.cpp', 'rdf.cpp', 'settings.cpp', 'worker.cpp')
