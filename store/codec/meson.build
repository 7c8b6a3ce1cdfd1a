store_sources += files(
  'chunk.c',
  'sample_log.c',
  'sequence.c',
)
