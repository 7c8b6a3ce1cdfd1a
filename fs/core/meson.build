fs_sources += files(
  'log.c',
  'paths.c',
  'refusals.c',
  'resolve.c',
  'service.c',
  'walk.c',
)
