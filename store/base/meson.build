store_sources += files('buf.c', 'decimal.c', 'error.c', 'hash_table.c', 'utf8.c')
