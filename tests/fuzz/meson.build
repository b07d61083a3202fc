subdir('capture')
