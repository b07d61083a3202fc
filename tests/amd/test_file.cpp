// Given what RADV had, the writer must produce RADV's file.
#include "amd/profile.hpp"
#include "rgp_file.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

using namespace drvtrace;
using namespace drvtrace::amd;

// Recovers the driver's description of a pipeline from the ELF that RADV made of it.
static std::shared_ptr<code_object>
read_pipeline(std::string_view elf, const rgp::legacy::loader_event &event)
{
   const auto section = [&](size_t index) {
      const auto header =
         value_at<Elf64_Shdr>(elf, value_at<Elf64_Ehdr>(elf, 0).e_shoff + index * 64);
      return elf.substr(header.sh_offset, header.sh_size);
   };
   const auto metadata = nlohmann::ordered_json::from_msgpack(section(4).substr(20), false);
   const auto &pipeline = metadata["amdpal.pipelines"][0];

   std::vector<drvtrace_sqtt_shader> shaders;
   for (const auto &[api_stage, entry] : pipeline[".shaders"].items()) {
      const std::string hw_stage = entry[".hardware_mapping"][0];
      const auto &usage = pipeline[".hardware_stages"][hw_stage];
      const auto symbol = value_at<Elf64_Sym>(section(3), (shaders.size() + 1) * sizeof(Elf64_Sym));
      shaders.push_back({
         .api_stage = api_stage == ".vertex"  ? DRVTRACE_SQTT_STAGE_VERTEX
                      : api_stage == ".pixel" ? DRVTRACE_SQTT_STAGE_FRAGMENT
                                              : DRVTRACE_SQTT_STAGE_COMPUTE,
         .hw_stage =
            drvtrace_sqtt_hw_stage(std::string(".vs.ls.hs.es.gs.ps.cs").find(hw_stage) / 3),
         .hash = entry[".api_shader_hash"][0],
         .code = section(2).data() + symbol.st_value,
         .code_size = uint32_t(symbol.st_size),
         .va = (event.base_address | 0xffff000000000000) + symbol.st_value,
         .sgpr_count = usage[".sgpr_count"],
         .vgpr_count = usage[".vgpr_count"],
         .scratch_size = usage[".scratch_memory_size"],
         .lds_size = usage[".lds_size"],
         .wave_size = usage[".wavefront_size"],
      });
   }
   std::ranges::reverse(shaders);
   return std::make_shared<code_object>(drvtrace_sqtt_pipeline{.hash = event.hash.low,
                                                               .shaders = shaders.data(),
                                                               .shader_count = shaders.size()},
                                        event.cpu_ns);
}

static void
expect_same_file(const char *name, const chip &chip)
{
   using namespace rgp::legacy;
   const rgp_file radv(
      (getenv("TEST_SOURCE_DIR") + std::string("/tests/data/amd/") + name).c_str());
   const drvtrace_sqtt_params device = {.chip = chip};
   const auto calibration = value_at<clock_calibration>(radv.chunk(rgp_file::calibration), 0);
   profile inputs = {device, calibration.cpu_ns, drvtrace_sqtt_clocks{calibration.gpu_ticks}};

   std::string_view elves = radv.chunk(rgp_file::code_objects).substr(16);
   for (size_t i = 0; !elves.empty(); i++) {
      const auto size = value_at<uint32_t>(elves, 0);
      const auto event = value_at<loader_event>(radv.chunk(rgp_file::loader_events), 16 + i * 40);
      inputs.code.push_back({read_pipeline(elves.substr(4, size), event)});
      elves.remove_prefix(4 + size);
   }
   const std::string_view timings = radv.chunk(rgp_file::queue_timings);
   const auto tables = value_at<queue_tables>(timings, 0);
   for (size_t i = 0; i < tables.queue_count; i++)
      inputs.queues.push_back(value_at<queue_info>(timings, 16 + i * 24));
   for (size_t i = 0; i < tables.event_count; i++)
      inputs.events.push_back(value_at<queue_event>(timings, 16 + tables.queues_size + i * 56));
   for (uint32_t se = 0; se < chip.max_se; se++) {
      if (is_active(chip, se))
         inputs.engines.push_back({se, ""});
   }
   tm time = {};
   memcpy(&time, radv.bytes.data() + 20, 9 * sizeof(int));

   output_file file(".");
   write_legacy(file, inputs, value_at<cpu_info>(radv.chunk(rgp_file::cpu_info), 0), time);
   file.publish("ours", ".rgp");

   // Performance counters come last, and we collect none.
   const auto counters = radv.chunks(rgp_file::derived_counters);
   const size_t size = radv.bytes.size() - (counters.empty() ? 0 : counters[0].size() + 16);
   // RADV leaves stack contents in the reserved fields of some chunk headers.
   std::string expected = radv.bytes.substr(0, size);
   for (size_t offset = 56; offset < size; offset += value_at<uint32_t>(expected, offset + 8)) {
      memset(&expected[offset + offsetof(chunk_header, reserved)], 0, 2);
      memset(&expected[offset + offsetof(chunk_header, padding)], 0, 4);
   }
   const std::string ours = read_bytes("ours.rgp");
   assert_int_equal(ours.size(), size);
   assert_memory_equal(ours.data(), expected.data(), size);
}

static void
equals_radv_on_navi21(void **)
{
   expect_same_file("navi21-mesa26.1.6-submit.rgp",
                    {.gfx_level = DRVTRACE_GFX10_3,
                     .max_se = 4,
                     .cu_mask = {{0x3ff, 0x3ff}, {}, {0x3ff, 0x3ff}, {0x3ff, 0x3ff}},
                     .name = "NAVI21",
                     .pci_id = 0x73bf,
                     .pci_rev_id = 195,
                     .clock_crystal_khz = 100'000,
                     .max_gpu_freq_mhz = 2475,
                     .memory_freq_mhz = 1000,
                     .has_dedicated_vram = true,
                     .vram_type = 9,
                     .memory_bus_width = 256,
                     .vram_size = 16ull << 30,
                     .tcp_cache_size = 16 << 10,
                     .gl1_cache_size = 128 << 10,
                     .l2_cache_size = 4 << 20,
                     .l3_cache_size = 128 << 20});
}

static void
equals_radv_on_vega10(void **)
{
   expect_same_file("vega10-mesa26.1.6-compute.rgp",
                    {.gfx_level = DRVTRACE_GFX9,
                     .max_se = 4,
                     .cu_mask = {{0xffff}, {0xffff}, {0xffff}, {0xffff}},
                     .name = "VEGA10",
                     .pci_id = 0x687f,
                     .pci_rev_id = 193,
                     .clock_crystal_khz = 27'000,
                     .max_gpu_freq_mhz = 1630,
                     .memory_freq_mhz = 945,
                     .has_dedicated_vram = true,
                     .vram_type = 6,
                     .memory_bus_width = 2048,
                     .vram_size = 8ull << 30,
                     .tcp_cache_size = 16 << 10,
                     .gl1_cache_size = 128 << 10,
                     .l2_cache_size = 4 << 20});
}

int
main()
{
   const CMUnitTest tests[] = {harness_test(equals_radv_on_navi21),
                               harness_test(equals_radv_on_vega10)};
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
