fs_sources += files(
  'definition_format.c',
  'destination.c',
  'document.c',
  'erase_format.c',
  'erase_order.c',
  'redefine.c',
  'restore.c',
  'restore_formats.c',
  'table_append.c',
  'table_format.c',
  'table_new.c',
)
