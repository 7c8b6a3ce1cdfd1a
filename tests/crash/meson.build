simulation = files('model.c', 'sim_disk.c', 'story.c')

wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'reallocarray', 'strdup']
  wrapped += '-Wl,--wrap=' + name
endforeach
crash_sources = simulation + files(
  'clock_test.c',
  'failure_test.c',
  'missing_test.c',
  'order_test.c',
  'power_cut_test.c',
  'rot_test.c',
  'upgrade_test.c',
)
crash_args = '-DFORMAT_1_STORE="@0@"'.format(
  meson.project_source_root() / 'tests/format-1/store.tar.gz')
