fs_sources += files('log.c', 'paths.c', 'refusals.c', 'service.c', 'text.c')
