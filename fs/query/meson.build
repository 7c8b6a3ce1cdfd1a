fs_sources += files(
  'all.c',
  'fetch.c',
  'graph_data.c',
  'members.c',
  'plan.c',
  'query.c',
  'table.c',
)
