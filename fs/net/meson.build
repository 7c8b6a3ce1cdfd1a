fs_sources += files(
  'client.c',
  'clients.c',
  'datagrams.c',
  'doors.c',
  'identity.c',
  'listener.c',
  'server.c',
  'stream.c',
)
subdir('rrdcached')
subdir('http')
subdir('forward')
