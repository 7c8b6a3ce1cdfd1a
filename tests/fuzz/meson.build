# NAME stands for NAME_fuzz.c, with its seeds in seeds/NAME.
fuzz_targets = []
fuzz_targets += 'intake'
fuzz_targets += ['dump', 'erase', 'mrtg', 'rrd_file', 'table', 'whisper']
fuzz_targets += 'series'
fuzz_targets += 'config'
fuzz_targets += 'definition'
fuzz_targets += ['query', 'view', 'zone']
fuzz_targets += 'rrdcached'
fuzz_targets += have_http ? 'listener' : []
fuzz_targets += have_forward ? 'forward_queue' : []

foreach name : fuzz_targets
  executable(name + '_fuzz', name + '_fuzz.c', service_kit, dependencies: fs,
             c_args: '-fsanitize=fuzzer', link_args: '-fsanitize=fuzzer')
endforeach

executable('store_files_fuzz', 'store_files_fuzz.c', simulation,
           dependencies: store, c_args: '-fsanitize=fuzzer',
           link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=XXH3_64bits_withSeed'])
