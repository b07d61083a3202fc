layer_sources += files(
  'allocations.cpp',
  'objects.cpp',
  'queues.cpp',
  'reports.cpp',
  'resources.cpp',
  'sparse.cpp',
)
