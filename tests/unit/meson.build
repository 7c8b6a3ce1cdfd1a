# NAME stands for NAME_test.c. These may use everything but FUSE.
unit_tests = []
unit_tests += 'core'
unit_tests += ['axes', 'layout']
unit_tests += ['document', 'dump_reader', 'erase_order', 'sheet']
unit_tests += 'config'
unit_tests += 'blueprint'
unit_tests += 'line'
unit_tests += 'scalar'
unit_tests += ['calendar', 'escape', 'fetch', 'prometheus', 'query', 'rrd_layout']
unit_tests += have_forward ? 'forward_queue' : []

service_kit = files('service_kit.c')
unit_test_helpers = service_kit
