lib_sources += files('device.cpp', 'loggers.cpp')
