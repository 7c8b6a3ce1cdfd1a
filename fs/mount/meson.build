rrdfs = executable('rrdfs',
  files('backup.c', 'cache.c', 'caller.c', 'crew.c', 'daemon.c', 'directory.c',
        'draft.c', 'files.c', 'follow.c', 'handle.c', 'inode.c', 'lookup.c',
        'loop.c', 'main.c', 'mountpoint.c', 'notify.c', 'open.c', 'options.c',
        'order.c', 'reader.c', 'remove.c', 'rename.c', 'reply.c', 'retry.c',
        'scratch.c', 'scratch_io.c', 'shelf.c', 'sink.c', 'wish.c', 'writer.c'),
  c_args: [strict, '-DFUSE_USE_VERSION=314'],
  dependencies: [fs, dependency('fuse3', version: '>= 3.14')],
  install: true)
