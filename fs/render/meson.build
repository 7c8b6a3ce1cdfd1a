fs_sources += files(
  'all_csv.c',
  'all_prom.c',
  'calendar.c',
  'dump.c',
  'escape.c',
  'fetch.c',
  'index.c',
  'info.c',
  'latest.c',
  'output.c',
  'pages.c',
  'plan.c',
  'prometheus.c',
  'query.c',
  'rows.c',
  'rrd_file.c',
  'rrd_layout.c',
  'rrd_view.c',
  'samples.c',
  'settings.c',
  'stats.c',
  'summary.c',
  'walk.c',
)

# archive.rrd is laid out for the host's rrdtool, which has the default time_t.
fs_needs += declare_dependency(compile_args: '-DDEFAULT_TIME_T_SIZE=@0@'.format(
  cc.sizeof('time_t', prefix: '#include <time.h>')))
