// Describes a chip from what the kernel says about it.
#include "amd/generation.hpp"
#include "drvtrace/amdgpu.h"
#include "util/log.hpp"

#include <algorithm>
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <bit>
#include <cstring>
#include <fmt/format.h>
#include <xf86drm.h>

namespace drvtrace::amd {
namespace {

enum trait : uint8_t {
   rb_harvest_bug = 1, // if a render backend is fused off
   eight_waves = 2,
   large_vgpr_file = 4,
   large_mall_slices = 8,
   misreports_caches = 16,
};

struct chip_model {
   uint8_t family; // the kernel's AMDGPU_FAMILY_
   uint8_t first_revision, end_revision;
   const char *name; // as Mesa has it
   drvtrace_gfx_level level;
   uint8_t stepping;
   uint16_t l2_slice_kib;
   uint8_t traits = 0;
};

constexpr chip_model models[] = {
   {110, 0x00, 0xff, "SI", DRVTRACE_GFX6, 0, 0},
   {120, 0x00, 0xff, "CI", DRVTRACE_GFX7, 0, 0},
   {125, 0x00, 0xff, "KV", DRVTRACE_GFX7, 0, 0},
   {130, 0x01, 0x14, "ICELAND", DRVTRACE_GFX8, 2, 128},
   {130, 0x14, 0x28, "TONGA", DRVTRACE_GFX8, 2, 64},
   {130, 0x3c, 0x50, "FIJI", DRVTRACE_GFX8, 3, 128},
   {130, 0x50, 0x5a, "POLARIS10", DRVTRACE_GFX8, 3, 256, eight_waves},
   {130, 0x5a, 0x64, "POLARIS11", DRVTRACE_GFX8, 3, 256, eight_waves},
   {130, 0x64, 0x6e, "POLARIS12", DRVTRACE_GFX8, 3, 128, eight_waves},
   {130, 0x6e, 0xff, "VEGAM", DRVTRACE_GFX8, 3, 128, eight_waves},
   {135, 0x01, 0x21, "CARRIZO", DRVTRACE_GFX8, 1, 128},
   {135, 0x61, 0xff, "STONEY", DRVTRACE_GFX8, 0, 64},
   {141, 0x01, 0x14, "VEGA10", DRVTRACE_GFX9, 0, 256},
   {141, 0x14, 0x28, "VEGA12", DRVTRACE_GFX9, 4, 256},
   {141, 0x28, 0x32, "VEGA20", DRVTRACE_GFX9, 6, 256},
   {142, 0x01, 0x81, "RAVEN", DRVTRACE_GFX9, 2, 256},
   {142, 0x81, 0x90, "RAVEN2", DRVTRACE_GFX9, 9, 64},
   {142, 0x91, 0xff, "RENOIR", DRVTRACE_GFX9, 12, 256},
   {143, 0x01, 0x0a, "NAVI10", DRVTRACE_GFX10, 0, 256},
   {143, 0x0a, 0x14, "NAVI12", DRVTRACE_GFX10, 1, 256},
   {143, 0x14, 0x28, "NAVI14", DRVTRACE_GFX10, 2, 256},
   {143, 0x28, 0x32, "NAVI21", DRVTRACE_GFX10_3, 0, 256, large_mall_slices},
   {143, 0x32, 0x3c, "NAVI22", DRVTRACE_GFX10_3, 1, 256, large_mall_slices},
   {143, 0x3c, 0x46, "NAVI23", DRVTRACE_GFX10_3, 2, 256, rb_harvest_bug},
   {143, 0x46, 0x50, "NAVI24", DRVTRACE_GFX10_3, 4, 256, rb_harvest_bug},
   {144, 0x01, 0xff, "VANGOGH", DRVTRACE_GFX10_3, 3, 256, rb_harvest_bug},
   {146, 0x01, 0xff, "REMBRANDT", DRVTRACE_GFX10_3, 5, 512, rb_harvest_bug},
   {149, 0x01, 0xff, "RAPHAEL_MENDOCINO", DRVTRACE_GFX10_3, 6, 128},
   {151, 0x01, 0xff, "RAPHAEL_MENDOCINO", DRVTRACE_GFX10_3, 6, 128},
   {145, 0x01, 0x10, "NAVI31", DRVTRACE_GFX11, 0, 256, large_vgpr_file},
   {145, 0x10, 0x20, "NAVI33", DRVTRACE_GFX11, 2, 256, misreports_caches},
   {145, 0x20, 0xff, "NAVI32", DRVTRACE_GFX11, 1, 256, large_vgpr_file},
   {148, 0x01, 0x80, "PHOENIX", DRVTRACE_GFX11, 3, 512},
   {148, 0x80, 0xff, "PHOENIX2", DRVTRACE_GFX11, 3, 256},
   {150, 0x01, 0x40, "STRIX1", DRVTRACE_GFX11_5, 0, 256},
   {150, 0x40, 0x50, "KRACKAN1", DRVTRACE_GFX11_5, 2, 256},
   {150, 0x50, 0xc0, "GFX1153", DRVTRACE_GFX11_5, 3, 256},
   {150, 0xc0, 0xff, "STRIX_HALO", DRVTRACE_GFX11_5, 1, 256, large_vgpr_file},
   {152, 0x40, 0x50, "GFX1200", DRVTRACE_GFX12, 0, 256, large_vgpr_file},
   {152, 0x50, 0xff, "GFX1201", DRVTRACE_GFX12, 1, 256, large_vgpr_file},
};

// What Linux 6.3 added after tcc_disabled_mask, which older libdrm headers lack. Older kernels
// leave it zero. Sizes are in KiB, except the last.
struct device_info_tail {
   uint64_t min_engine_clock, min_memory_clock;
   uint32_t tcp_cache, sqc_per_wgp, sqc_data_cache, sqc_inst_cache, gl1_cache, gl2_cache;
   uint64_t mall_bytes;
};

// Reads a struct from `offset` in the kernel's answer.
template <typename Result>
Result
query(amdgpu_device_handle device, unsigned what, size_t offset = 0)
{
   // Mesa's DRM shim writes its own version of each struct, whatever size is asked for.
   char answer[2048] = {};
   if (const int error = amdgpu_query_info(device, what, sizeof(answer), answer))
      throw std::runtime_error(
         fmt::format("amdgpu will not describe the GPU: {}", strerror(-error)));
   Result result;
   memcpy(&result, answer + offset, sizeof(result));
   return result;
}

const chip_model &
model_of(const drm_amdgpu_info_device &info)
{
   const auto *found = std::ranges::find_if(models, [&](const chip_model &model) {
      return model.family == info.family && info.external_rev >= model.first_revision &&
             info.external_rev < model.end_revision;
   });
   if (found == std::end(models)) {
      throw std::runtime_error(fmt::format("the chip is unknown (family {}, revision {:#x}); use a "
                                           "Radeon from GFX8 to GFX12, or a newer drvtrace",
                                           info.family, info.external_rev));
   }
   return *found;
}

void
describe_caches(chip &chip, const chip_model &model, const drm_amdgpu_info_device &info,
                const device_info_tail &tail)
{
   const bool gfx11 = model.level >= DRVTRACE_GFX11;
   chip.sqc_inst_cache_size = tail.sqc_inst_cache << 10;
   chip.sqc_scalar_cache_size = tail.sqc_data_cache << 10;
   if (gfx11 && tail.gl2_cache && !(model.traits & misreports_caches)) {
      chip.tcp_cache_size = tail.tcp_cache << 10;
      chip.gl1_cache_size = tail.gl1_cache << 10;
      chip.l2_cache_size = tail.gl2_cache << 10;
      chip.l3_cache_size = tail.mall_bytes;
      return;
   }
   const uint32_t slices = info.num_tcc_blocks - std::popcount(uint64_t(info.tcc_disabled_mask));
   chip.tcp_cache_size = (gfx11 ? 32 : 16) << 10;
   chip.gl1_cache_size = (gfx11 ? 256 : 128) << 10;
   chip.l2_cache_size = slices * model.l2_slice_kib << 10;
   if (model.level >= DRVTRACE_GFX10_3 && chip.has_dedicated_vram)
      chip.l3_cache_size = slices * (model.traits & large_mall_slices ? 8 : 4) << 20;
}

void
locate(chip &chip, amdgpu_device_handle device)
{
   drmDevicePtr found = nullptr;
   if (drmGetDevice2(amdgpu_device_get_fd(device), 0, &found) == 0 &&
       found->bustype == DRM_BUS_PCI) {
      const drmPciBusInfo &pci = *found->businfo.pci;
      chip.pci_location = pci.bus << 16 | pci.dev << 8 | pci.func;
      snprintf(chip.sysfs_path, sizeof(chip.sysfs_path), "/sys/bus/pci/devices/%04x:%02x:%02x.%x",
               pci.domain, pci.bus, pci.dev, pci.func);
   }
   drmFreeDevice(&found);
}

chip
describe(amdgpu_device_handle device)
{
   constexpr size_t tail_offset = offsetof(drm_amdgpu_info_device, tcc_disabled_mask) + 8;
   const auto info = query<drm_amdgpu_info_device>(device, AMDGPU_INFO_DEV_INFO);
   const auto tail = query<device_info_tail>(device, AMDGPU_INFO_DEV_INFO, tail_offset);
   const chip_model &model = model_of(info);

   // The kernel leaves out what it keeps for itself.
   constexpr uint64_t vram_step = 256 << 20;
   const uint64_t vram =
      query<drm_amdgpu_memory_info>(device, AMDGPU_INFO_MEMORY).vram.total_heap_size;

   chip chip = {
      .gfx_level = model.level,
      .max_se = info.num_shader_engines,
      .has_sqtt_rb_harvest_bug =
         model.traits & rb_harvest_bug &&
         uint32_t(std::popcount(info.enabled_rb_pipes_mask)) != info.num_rb_pipes,
      .has_sqtt_auto_flush_mode_bug = model.level == DRVTRACE_GFX10_3,
      .pci_id = info.device_id,
      .pci_rev_id = info.pci_rev,
      .gfx_stepping = model.stepping,
      .clock_crystal_khz = info.gpu_counter_freq,
      .max_gpu_freq_mhz = uint32_t(info.max_engine_clock / 1000),
      .memory_freq_mhz = uint32_t(info.max_memory_clock / 1000),
      .max_waves_per_simd = model.traits & eight_waves ? 8u : 0,
      .wave64_vgprs_per_simd = model.traits & large_vgpr_file ? 768u : 0,
      .has_dedicated_vram = !(info.ids_flags & AMDGPU_IDS_FLAGS_FUSION),
      .vram_type = info.vram_type,
      .memory_bus_width = info.vram_bit_width,
      .vram_size = (vram + vram_step - 1) / vram_step * vram_step,
   };
   snprintf(chip.name, sizeof(chip.name), "%s", model.name);
   // The bitmap has four rows, so later engines take its other two columns.
   for (uint32_t se = 0; se < std::min(chip.max_se, 8u); se++) {
      for (uint32_t sa = 0; sa < std::min(info.num_shader_arrays_per_engine, 2u); sa++)
         chip.cu_mask[se][sa] = info.cu_bitmap[se % 4][se / 4 * 2 + sa];
   }
   describe_caches(chip, model, info, tail);
   locate(chip, device);
   generation_of(chip);
   return chip;
}

} // namespace

} // namespace drvtrace::amd

bool
drvtrace_amdgpu_describe(amdgpu_device *device, drvtrace_amd_chip *chip)
{
   try {
      *chip = drvtrace::amd::describe(device);
      return true;
   } catch (const std::exception &error) {
      drvtrace::log_error_once("no thread traces: %s", error.what());
      return false;
   }
}
