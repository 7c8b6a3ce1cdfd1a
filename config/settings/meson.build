config_sources += files(
  'config.c',
  'setting.c',
  'template.c',
)
