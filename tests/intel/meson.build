if with_intel
  subdir('tracepoints')
endif
subdir('memory')
