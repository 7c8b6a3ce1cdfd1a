fs_sources += files(
  'barriers.c',
  'log.c',
  'path_cache.c',
  'paths.c',
  'refusals.c',
  'resolve.c',
  'secret.c',
  'service.c',
  'tether.c',
  'walk.c',
)
