subdir('capture')
subdir('vulkan')
subdir('tracepoint')
