fs_sources += files(
  'clients.c', 'command.c', 'create.c', 'pool.c', 'describe.c', 'identity.c',
  'listener.c', 'locate.c', 'path_cache.c', 'prefill.c', 'rows.c', 'server.c',
  'session.c', 'tune.c', 'tuning.c', 'update.c', 'words.c')
