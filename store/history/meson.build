store_sources += files(
  'erase.c',
  'merge.c',
  'redefine.c',
  'timeline.c',
  'transfer.c',
  'transfer_replay.c',
)
