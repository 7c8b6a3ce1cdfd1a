store_sources += files('buf.c', 'decimal.c', 'error.c')
store_sources += files('hash_table.c')
