expat = dependency('expat')
fs_needs += expat
if cc.has_function('XML_SetReparseDeferralEnabled', dependencies: expat)
  fs_needs += declare_dependency(compile_args: '-DHAVE_REPARSE_DEFERRAL')
endif

fs_sources += files(
  'archive_reader.c',
  'cell_number.c',
  'cell_time.c',
  'cell_word.c',
  'csv.c',
  'definition_format.c',
  'destination.c',
  'document.c',
  'dump_draft.c',
  'dump_reader.c',
  'erase_format.c',
  'erase_order.c',
  'identify.c',
  'imported.c',
  'redefine.c',
  'restore.c',
  'restore_formats.c',
  'rrd_reader.c',
  'sheet.c',
  'sheet_layout.c',
  'sheet_settle.c',
  'table_append.c',
  'table_format.c',
  'table_new.c',
  'whisper_reader.c',
  'xml_stream.c',
)
