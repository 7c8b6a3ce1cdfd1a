store_sources += files(
  'catalog.c', 'exact.c', 'guard.c', 'head.c', 'io_posix.c', 'journal.c',
  'lane.c', 'layout.c', 'metric_file.c', 'names.c', 'posix_file.c', 'replay.c', 'rows.c')
