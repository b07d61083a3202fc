lib_sources += files(
  'allocations.cpp',
  'api.cpp',
  'describe.cpp',
  'event_clock.cpp',
  'history.cpp',
  'model.cpp',
  'page_map.cpp',
  'record_queue.cpp',
  'resources.cpp',
  'rmv_file.cpp',
  'tracer.cpp',
)
