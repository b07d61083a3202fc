subdir('capture')
subdir('vulkan')
subdir('tracepoint')
subdir('amd')
