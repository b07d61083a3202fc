# In a folder of that name, so that the header is drvtrace/intel_tracepoints.h before installing too.
subdir('drvtrace')

inc_public = [inc_public, include_directories('.')]
lib_headers += intel_tracepoints[1]
lib_sources += [intel_tracepoints, files('clock.cpp', 'glue.cpp', 'names.cpp')]
