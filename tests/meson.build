criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

subdir('store')
subdir('unit')
subdir('crash')

# Each folder makes one program, FOLDER_tests. To work on one file, ask for it
# by name: `ninja tests/ring_test`.
foreach folder, suite : {
  'store': [store_tests, store_test_helpers, store],
  'unit': [unit_tests, unit_test_helpers, fs],
}
  needs = [suite[2], criterion]
  whole = suite[1]
  foreach name : suite[0]
    source = files(folder / name + '_test.c')
    whole += source
    executable(name + '_test', source, suite[1], dependencies: needs,
               build_by_default: false)
  endforeach
  if suite[0].length() > 0
    test(folder, executable(folder + '_tests', whole, dependencies: needs),
         timeout: 600)
  endif
endforeach

test('crash', executable('crash_tests', crash_sources, c_args: crash_args,
                         link_args: wrapped, dependencies: [store, criterion]),
     timeout: 600)

# Criterion does not start under ThreadSanitizer, so this goes without.
executable('threads_alone', 'store/threads_test.c', 'cross/main.c',
           include_directories: 'cross', dependencies: store,
           build_by_default: false)

if cc.has_argument('-fsanitize=fuzzer-no-link')
  subdir('fuzz')
endif

# Preloaded into daemons that may have any sanitizer, so it has none itself.
shared_module('gate', 'harness/gate.c',
              override_options: ['b_sanitize=none', 'b_lto=false'])
