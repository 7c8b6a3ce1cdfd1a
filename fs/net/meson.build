fs_sources += files(
  'client.c',
  'clients.c',
  'doors.c',
  'identity.c',
  'listener.c',
  'server.c',
)
subdir('rrdcached')
subdir('forward')
