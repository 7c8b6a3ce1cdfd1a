fs_sources += files(
  'all.c',
  'combine.c',
  'fetch.c',
  'figures.c',
  'graph_data.c',
  'grid.c',
  'latest.c',
  'members.c',
  'plan.c',
  'query.c',
  'roster.c',
  'table.c',
)
subdir('view')
