fs_sources += files(
  'content.c',
  'files.c',
  'sink.c',
)
