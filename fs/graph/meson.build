fs_sources += files(
  'dots.c',
  'graph.c',
  'layout.c',
  'legend.c',
  'marks.c',
  'notes.c',
  'page.c',
  'plot.c',
  'plot_read.c',
  'scene.c',
  'style.c',
  'svg.c',
  'terminal.c',
  'time_axis.c',
  'trace.c',
  'value_axis.c',
)
fs_needs += cc.find_library('m')

# The style sheet and the script of index.html, as C strings.
page_parts = configuration_data()
foreach name, file : {'PAGE_CSS': 'page.css', 'PAGE_JS': 'page.js'}
  text = import('fs').read(file).replace('\\', '\\\\').replace('\n', '\\n')
  page_parts.set_quoted(name, text)
endforeach
configure_file(output: 'page_parts.h', configuration: page_parts)

png_needs = []
have_png = true
foreach name : ['cairo', 'fontconfig', 'libdeflate']
  png_needs += dependency(name, required: get_option('png'),
                          include_type: 'system')
  have_png = have_png and png_needs[-1].found()
endforeach
if have_png
  fs_sources += files('png.c')
  fs_needs += [png_needs, declare_dependency(compile_args: '-DHAVE_PNG')]
else
  fs_sources += files('png_absent.c')
endif
