layer_manifest = 'drvtrace.@0@.json'.format(host_machine.cpu_family())
configure_file(input: 'manifest.json.in', output: layer_manifest, configuration: {'folder': '../..'})

# A relative path, so that an installed tree can be moved.
manifest_dir = get_option('datadir') / 'vulkan/implicit_layer.d'
to_library = run_command(relative_path, get_option('libdir'), manifest_dir, check: true)
install_data(
  configure_file(
    input: 'manifest.json.in',
    output: 'manifest.installed',
    configuration: {'folder': to_library.stdout().strip()},
  ),
  rename: layer_manifest,
  install_dir: manifest_dir,
)
