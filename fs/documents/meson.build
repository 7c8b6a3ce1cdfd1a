fs_sources += files(
  'blueprint_apply.c',
  'definition_document.c',
  'destination.c',
  'document.c',
  'erase_document.c',
  'erase_order.c',
  'restore.c',
  'restore_documents.c',
  'sheet_append.c',
  'sheet_document.c',
  'sheet_metric.c',
)
