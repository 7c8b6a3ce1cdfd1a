fs_sources += files(
  'clients.c',
  'doors.c',
  'identity.c',
  'listener.c',
  'server.c',
)
subdir('rrdcached')
subdir('forward')
