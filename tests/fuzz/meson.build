subdir('capture')
subdir('rgp')
subdir('report')
subdir('rmv')
