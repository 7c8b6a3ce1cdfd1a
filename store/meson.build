store_sources = []
subdir('base')
subdir('series')
subdir('disk')
subdir('engine')

store_needs = [dependency('sqlite3'), dependency('libxxhash'),
               dependency('threads'), cc.find_library('m')]
store = declare_dependency(
  link_with: static_library('store', store_sources, c_args: strict,
                            include_directories: top, dependencies: store_needs),
  include_directories: top,
  dependencies: store_needs)
