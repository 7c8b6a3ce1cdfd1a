fs_sources += files(
  'all.c',
  'fetch.c',
  'graph_data.c',
  'plan.c',
  'query.c',
)
