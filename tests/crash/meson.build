simulation = files('model.c', 'sim_disk.c', 'story.c')

wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'reallocarray', 'strdup']
  wrapped += '-Wl,--wrap=' + name
endforeach
crash_sources = simulation + files(
  'clock_test.c',
  'failure_test.c',
  'order_test.c',
  'power_cut_test.c',
  'rot_test.c',
)
