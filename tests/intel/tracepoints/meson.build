intel_driver = executable(
  'intel_driver',
  ['intel_driver.c', 'fake_kernel.c'],
  dependencies: [dep_drvtrace, dep_libdrm],
  export_dynamic: true,
)
test(
  'intel_tracepoints',
  python,
  args: [pytest, files('test_intel_tracepoints.py')],
  env: test_env + {'TEST_INTEL_KERNELS': cpp.has_header('drm/xe_drm.h') ? 'i915 xe' : 'i915'},
  depends: intel_driver,
)
