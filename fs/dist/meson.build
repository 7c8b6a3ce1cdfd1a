# What is installed beside the two programs.
prefix = get_option('prefix')
config_file = prefix / get_option('sysconfdir') / 'rrdfs.yaml'
libexec_dir = prefix / get_option('libexecdir') / 'rrdfs'
doc_dir = get_option('datadir') / 'doc/rrdfs'

configure_file(input: 'rrdfs.service.in', output: 'rrdfs.service',
  configuration: {'bindir': prefix / get_option('bindir'),
                  'libexec_dir': libexec_dir,
                  'config_file': config_file},
  install_dir: get_option('unit_dir'))

install_data('seal.sh', rename: 'seal', install_dir: libexec_dir,
  install_mode: 'rwxr-xr-x')

meson.add_install_script('install-config.sh', files('rrdfs.yaml'), config_file)

completions = get_option('datadir') / 'bash-completion/completions'
install_data('rrdfs.bash', rename: 'rrdfs', install_dir: completions)
install_symlink('rrdfsctl', pointing_to: 'rrdfs', install_dir: completions)

# Laid out as in the source, so that the links between them hold.
install_data('../../README.md', install_dir: doc_dir)
install_subdir('../../docs', install_dir: doc_dir, exclude_directories: 'man')
install_subdir('../../examples', install_dir: doc_dir)

scdoc = find_program('scdoc', required: get_option('man'), native: true)
if scdoc.found()
  foreach page : ['rrdfs.1', 'rrdfsctl.1', 'rrdfs.yaml.5', 'rrdfs.7']
    custom_target(page, input: '../../docs/man' / page + '.scd', output: page,
      command: scdoc, feed: true, capture: true, install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
  endforeach
endif
