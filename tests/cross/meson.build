# Programs that need nothing but the store: see run.sh.
executable('exchange', 'exchange.c', dependencies: store)

sources = [files('main.c'), store_test_helpers]
foreach name : store_tests
  sources += files('../store' / name + '_test.c')
endforeach
executable('store_tests', sources, dependencies: store,
           build_by_default: meson.is_cross_build())
