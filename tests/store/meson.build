# NAME stands for NAME_test.c. These need the store alone, and are cross-built.
store_tests = []
store_tests += 'decimal'

store_test_helpers = files()
store_tests += 'consolidate'
store_tests += 'formula'
store_tests += 'definition'
store_tests += 'chunk'
store_tests += 'rewrite'
store_tests += 'tally'
store_test_helpers += files('series_kit.c')
store_tests += 'store'
store_tests += 'threads'
store_tests += 'many'
