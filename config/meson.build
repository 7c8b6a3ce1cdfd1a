config_sources = files(
  'argument.c',
  'blueprint.c',
  'config.c',
  'draft.c',
  'draft_archives.c',
  'draft_command.c',
  'draft_format.c',
  'draft_yaml.c',
  'encoding.c',
  'field.c',
  'reader.c',
  'scalar.c',
  'scalar_time.c',
  'scalar_units.c',
  'setting.c',
  'template.c',
  'tree.c',
  'tree_format.c',
)

config_needs = [store, dependency('yaml-0.1')]
config = declare_dependency(
  link_with: static_library('config', config_sources, c_args: strict,
                            dependencies: config_needs),
  dependencies: config_needs)
