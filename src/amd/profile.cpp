#include "amd/profile.hpp"

#include "util/clock.hpp"
#include "util/settings.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <unordered_set>

namespace drvtrace::amd {
namespace {

constexpr uint64_t hz_per_mhz = 1'000'000;

template <size_t size>
void
copy_text(char (&field)[size], std::string_view text)
{
   std::ranges::fill(field, 0);
   cut_text(text, size - 1).copy(field, size);
}

// The mean, in whole units of scheduling for each shader array.
uint32_t
compute_units_per_engine(const chip &chip)
{
   uint32_t units = 0, engines = 0, arrays = 1;
   for (uint32_t se = 0; se < chip.max_se; se++) {
      const int count = std::popcount(chip.cu_mask[se][0]) + std::popcount(chip.cu_mask[se][1]);
      units += count;
      engines += count > 0;
      arrays = chip.cu_mask[se][1] ? 2 : arrays;
   }
   const uint32_t step = arrays * (chip.gfx_level >= DRVTRACE_GFX10 ? 2 : 1);
   return units / (std::max(engines, 1u) * step) * step;
}

rgp::shader_core
describe_core(const chip &chip)
{
   const bool rdna = chip.gfx_level >= DRVTRACE_GFX10;
   const uint32_t waves =
      chip.max_waves_per_simd ? chip.max_waves_per_simd : generation_of(chip).waves_per_simd;
   const uint32_t usual_vgprs = rdna ? 512 : 256;
   const uint32_t vgprs = chip.wave64_vgprs_per_simd ? chip.wave64_vgprs_per_simd : usual_vgprs;
   const uint32_t min_vgprs = chip.gfx_level >= DRVTRACE_GFX10_3 ? vgprs / 64 : 4;
   // From GFX10 the viewer counts VGPRs for waves of 32, and every wave has the same SGPRs.
   const uint32_t halves = rdna ? 2 : 1, min_sgprs = rdna ? 108 : 16;
   return {
      .device_id = chip.pci_id,
      .device_revision = chip.pci_rev_id,
      .vgprs_per_simd = vgprs * halves,
      .sgprs_per_simd = rdna ? min_sgprs * waves : 800,
      .shader_engines = chip.max_se,
      .compute_units_per_engine = compute_units_per_engine(chip),
      .simds_per_compute_unit = rdna ? 2u : 4u,
      .waves_per_simd = waves,
      .min_vgprs = min_vgprs,
      .vgpr_granularity = min_vgprs * halves,
      .min_sgprs = min_sgprs,
      .sgpr_granularity = min_sgprs,
      .hardware_contexts = 8,
      .gpu_type = chip.has_dedicated_vram ? 2u : 1u,
   };
}

// The viewer cannot take a clock of 0.
uint64_t
trace_hz(uint32_t measured_mhz, uint32_t max_mhz, uint32_t otherwise_mhz)
{
   return hz_per_mhz * (measured_mhz ? measured_mhz : max_mhz ? max_mhz : otherwise_mhz);
}

} // namespace

memory_type
memory_type_of(const chip &chip)
{
   // In the order of the kernel's AMDGPU_VRAM_TYPE_.
   constexpr memory_type types[] = {
      {0x00, 0, 0},  // unknown
      {0x00, 0, 0},  // GDDR1
      {0x02, 2, 2},  // DDR2
      {0x10, 6, 0},  // GDDR3
      {0x11, 7, 0},  // GDDR4
      {0x12, 8, 4},  // GDDR5
      {0x20, 10, 2}, // HBM
      {0x03, 3, 2},  // DDR3
      {0x04, 4, 2},  // DDR4
      {0x13, 9, 16}, // GDDR6
      {0x05, 5, 4},  // DDR5
      {0x30, 13, 2}, // LPDDR4
      {0x31, 14, 4}, // LPDDR5
   };
   return types[chip.vram_type < std::size(types) ? chip.vram_type : 0];
}

rgp::legacy::asic_info
profile::asic_info() const
{
   using info_type = rgp::legacy::asic_info;
   const chip &chip = device.chip;
   info_type info = {
      .flags = chip.gfx_level == DRVTRACE_GFX8 ? info_type::sc_packer_numbering
                                               : info_type::ps1_event_tokens,
      .shader_hz = trace_hz(clocks.shader_mhz, chip.max_gpu_freq_mhz, 1300),
      .memory_hz = trace_hz(clocks.memory_mhz, chip.memory_freq_mhz, 687),
      .core = describe_core(chip),
      .gfxip_level = generation_of(chip).gfxip_level,
      .memory = {.vram_size = chip.vram_size,
                 .vram_bus_width = chip.memory_bus_width,
                 .l2_cache_size = chip.l2_cache_size,
                 .l1_cache_size = chip.tcp_cache_size,
                 .lds_size = 64 << 10, // of one compute unit
                 .primitives_per_clock =
                    float(chip.max_se * (chip.gfx_level == DRVTRACE_GFX10 ? 2 : 1))},
      .clocks = {chip.clock_crystal_khz * uint64_t(1000), chip.max_gpu_freq_mhz * hz_per_mhz,
                 chip.memory_freq_mhz * hz_per_mhz},
      .memory_ops_per_clock = memory_type_of(chip).ops_per_clock,
      .memory_type = memory_type_of(chip).legacy,
      .lds_granularity = chip.gfx_level >= DRVTRACE_GFX10_3 ? 1024u : 512u,
      .caches = {chip.gl1_cache_size, chip.sqc_inst_cache_size, chip.sqc_scalar_cache_size,
                 chip.l3_cache_size},
   };
   copy_text(info.memory.gpu_name, {chip.name, strnlen(chip.name, sizeof(chip.name))});
   memcpy(info.cu_mask, chip.cu_mask, chip.max_se * sizeof(chip.cu_mask[0]));
   return info;
}

std::vector<const code_object *>
profile::distinct_code() const
{
   std::vector<const code_object *> result;
   std::unordered_set<uint64_t> seen;
   for (const loaded_code &entry : code) {
      if (seen.insert(entry.code->hash).second)
         result.push_back(entry.code.get());
   }
   return result;
}

std::vector<rgp::legacy::loader_event>
profile::loader_events() const
{
   std::vector<rgp::legacy::loader_event> result;
   for (const auto &[object, unloaded_ns] : code) {
      const rgp::hash128 hash = {object->hash, object->hash};
      result.push_back({rgp::load, 0, object->base_address, hash, object->loaded_ns});
      // Another pipeline may have taken its address since.
      if (unloaded_ns != UINT64_MAX)
         result.push_back({rgp::unload, 0, object->base_address, hash, unloaded_ns});
   }
   std::ranges::stable_sort(result, {}, &rgp::legacy::loader_event::cpu_ns);
   return result;
}

std::vector<rgp::legacy::pso_correlation>
profile::pso_correlations() const
{
   std::vector<rgp::legacy::pso_correlation> result;
   for (const code_object *object : distinct_code()) {
      result.push_back({object->hash, {object->hash, object->hash}});
      copy_text(result.back().name, object->name);
   }
   return result;
}

rgp::legacy::cpu_info
describe_cpu()
{
   rgp::legacy::cpu_info info = {.vendor = "Unknown", .brand = "Unknown", .timestamp_hz = ns_per_s};
   info.ram_mib = uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) >> 20;

   // The first processor stands for them all. RADV's names end in their newline, so ours do.
   std::ifstream file("/proc/cpuinfo");
   for (std::string line; std::getline(file, line) && !line.empty();) {
      const std::string value(trim(std::string_view(line).substr(line.find(':') + 1)));
      const uint32_t number = parse_count(value.substr(0, value.find('.'))).value_or(0);
      if (line.starts_with("vendor_id"))
         copy_text(info.vendor, value + '\n');
      else if (line.starts_with("model name"))
         copy_text(info.brand, value + '\n');
      else if (line.starts_with("cpu MHz"))
         info.clock_mhz = number;
      else if (line.starts_with("siblings"))
         info.logical_cores = number;
      else if (line.starts_with("cpu cores"))
         info.physical_cores = number;
   }
   return info;
}

} // namespace drvtrace::amd
