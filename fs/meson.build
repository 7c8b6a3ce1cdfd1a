# Each part may use those above it. None of them knows FUSE.
fs_sources = []
fs_needs = [config]
subdir('core')
subdir('ingest')
subdir('render')
subdir('graph')
subdir('import')
subdir('rrdcached')
subdir('forward')

fs = declare_dependency(
  link_with: static_library('fs', fs_sources, c_args: strict,
                            dependencies: fs_needs),
  dependencies: fs_needs)

# The two programs.
subdir('mount')
subdir('ctl')
