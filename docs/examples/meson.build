subdir('amd')
subdir('tracepoints')
subdir('memory')
