fs_sources += files('rrd_layout.c')

# archive.rrd is laid out for the host's rrdtool, which has the default time_t.
fs_needs += declare_dependency(compile_args: '-DDEFAULT_TIME_T_SIZE=@0@'.format(
  cc.sizeof('time_t', prefix: '#include <time.h>')))
