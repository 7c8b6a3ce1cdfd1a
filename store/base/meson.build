store_sources += files('buf.c', 'error.c')
