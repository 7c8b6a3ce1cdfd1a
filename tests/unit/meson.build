# NAME stands for NAME_test.c. These may use everything but FUSE.
unit_tests = []

unit_test_helpers = files()
