store_sources += files('buf.c', 'decimal.c', 'error.c')
