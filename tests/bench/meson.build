subdir('capture')
subdir('vulkan')
