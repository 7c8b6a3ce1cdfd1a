fs_sources += files(
  'fetch.c',
  'plan.c',
  'query.c',
)
