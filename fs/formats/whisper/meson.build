fs_sources += files(
  'whisper_reader.c',
)
