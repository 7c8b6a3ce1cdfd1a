store_sources += files(
  'append.c', 'background.c', 'backup.c', 'build.c', 'change.c', 'check.c',
  'checkpoint.c', 'commit.c', 'damage.c', 'directory.c', 'engine.c', 'hot.c',
  'live.c', 'lookup.c', 'metric.c', 'mirror.c', 'open.c', 'read.c', 'reading.c',
  'recover.c', 'redo.c', 'replace.c', 'save.c', 'shape.c', 'trash.c', 'tree.c')
