config_sources += files(
  'argument.c',
  'blueprint.c',
  'create_options.c',
  'draft.c',
  'draft_archives.c',
  'draft_command.c',
  'draft_format.c',
  'draft_yaml.c',
  'option.c',
  'shell_words.c',
)
