fs_sources += files(
  'archive_reader.c',
  'identify.c',
  'imported.c',
)
subdir('rrd')
subdir('whisper')
subdir('mrtg')
subdir('table')
subdir('prometheus')
