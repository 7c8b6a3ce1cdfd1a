config_sources += files(
  'config.c',
  'listen.c',
  'setting.c',
  'template.c',
)
