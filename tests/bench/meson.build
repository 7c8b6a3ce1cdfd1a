# What run.sh times where Python would be the slowest part. It asks for these
# by name, so they need not be in a build without the tests.
foreach name, parts : {
  'null_fuse': [['null_fuse.c'], dependency('fuse3')],
  'stopwatch': [['stopwatch.c'], []],
  'stress': [['stress.c', 'stress_rrdtool.c', 'stress_store.c'], config],
}
  executable(name, parts[0], dependencies: parts[1], c_args: strict,
             build_by_default: get_option('tests').allowed())
endforeach
