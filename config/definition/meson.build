config_sources += files(
  'argument.c',
  'blueprint.c',
  'draft.c',
  'draft_archives.c',
  'draft_command.c',
  'draft_format.c',
  'draft_yaml.c',
)
