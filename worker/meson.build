subdir('program')
subdir('target')
subdir('exec')
subdir('fuzz')
