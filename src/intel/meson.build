dep_libdrm = dependency('libdrm', required: get_option('intel'))
with_intel = dep_libdrm.found()
if not with_intel
  subdir_done()
endif
lib_deps += dep_libdrm

subdir('memory')
subdir('tracepoints')
