subdir('amd')
subdir('tracepoints')
