subdir('capture')
subdir('rgp')
