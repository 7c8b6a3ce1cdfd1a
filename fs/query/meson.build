fs_sources += files(
  'all.c',
  'combine.c',
  'event_rows.c',
  'fetch.c',
  'figures.c',
  'graph_data.c',
  'grid.c',
  'latest.c',
  'members.c',
  'options.c',
  'plan.c',
  'query.c',
  'roster.c',
  'sums.c',
  'table.c',
)
subdir('view')
