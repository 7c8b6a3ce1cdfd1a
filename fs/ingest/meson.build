fs_sources += files(
  'dispatch.c',
  'ingest.c',
  'intake.c',
  'line.c',
)
