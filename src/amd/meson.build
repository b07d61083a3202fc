dep_libdrm_amdgpu = dependency('libdrm_amdgpu', version: '>= 2.4.110', required: get_option('amd'))
with_amd = dep_libdrm_amdgpu.found()
if not with_amd
  subdir_done()
endif

lib_deps += [dep_libdrm_amdgpu, dependency('libdrm')]
lib_sources += files(
  'amdgpu_chip.cpp',
  'amdgpu_winsys.cpp',
  'api.cpp',
  'code_object_elf.cpp',
  'code_objects.cpp',
  'generation.cpp',
  'gpu.cpp',
  'pm4.cpp',
  'profile.cpp',
  'queue_timer.cpp',
  'rgp_chunks.cpp',
  'rgp_legacy.cpp',
  'sqtt.cpp',
  'sqtt_save.cpp',
  'streams.cpp',
  'tracer.cpp',
)
