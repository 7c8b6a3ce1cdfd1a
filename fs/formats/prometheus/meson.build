fs_sources += files(
  'prometheus.c',
)
