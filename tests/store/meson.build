# NAME stands for NAME_test.c. These need the store alone, and are cross-built.
store_tests = []
store_tests += 'decimal'

store_test_helpers = files()
