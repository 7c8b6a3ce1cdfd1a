store_sources += files('ring.c')
