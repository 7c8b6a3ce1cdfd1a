fs_sources += files(
  'cell_number.c',
  'cell_time.c',
  'cell_word.c',
  'csv.c',
  'sheet.c',
  'sheet_layout.c',
  'sheet_settle.c',
)
