config_sources += files(
  'field.c',
  'reader.c',
  'tree.c',
  'tree_format.c',
)
