subdir('amd')
