fs_sources += files('line.c')
