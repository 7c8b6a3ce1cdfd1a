wanted = get_option('forward')
forward_needs = [dependency('libcurl', version: '>= 7.66', required: wanted),
                 dependency('snappy', required: wanted),
                 dependency('libprotobuf-c', required: wanted)]
protoc = find_program('protoc-c', required: wanted)

have_forward = protoc.found()
foreach need : forward_needs
  have_forward = have_forward and need.found()
endforeach

if have_forward
  wire = custom_target('wire', input: 'wire.proto',
    output: ['wire.pb-c.c', 'wire.pb-c.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
              '@INPUT@'])
  fs_sources += files('batch.c', 'bookmark.c', 'forward.c', 'queue.c',
                      'record.c', 'remote.c', 'sender.c')
  # The generated code does not pass the strict warnings, so it stands apart.
  fs_needs += declare_dependency(
    compile_args: '-DHAVE_FORWARD',
    sources: wire[1],
    link_with: static_library('wire', wire, dependencies: forward_needs),
    dependencies: forward_needs)
else
  fs_sources += files('absent.c')
endif
