subdir('capture')
subdir('rgp')
subdir('report')
