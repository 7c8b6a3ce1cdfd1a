fs_sources += files(
  'mrtg_reader.c',
)
