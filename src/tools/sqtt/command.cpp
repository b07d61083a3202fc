#include "drvtrace/amdgpu.h"
#include "tools/commands.hpp"
#include "tools/sqtt/sqtt.hpp"
#include "util/file.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"

#include <CLI/CLI.hpp>
#include <amdgpu.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <xf86drm.h>

namespace drvtrace::tools {
namespace {

using namespace amd;

struct sqtt_options {
   std::optional<std::string> chip_path;
   std::string va, size, queue;
   bool no_instruction_timing = false;
   bool json = false;
};

chip
describe_first_gpu()
{
   for (int minor = 128; minor < 192; minor++) {
      const std::string path = DRM_DIR_NAME "/renderD" + std::to_string(minor);
      const unique_fd fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
      const std::unique_ptr<drmVersion, void (*)(drmVersion *)> version(
         fd ? drmGetVersion(fd.get()) : nullptr, drmFreeVersion);
      uint32_t drm_major, drm_minor;
      amdgpu_device_handle device;
      if (!version || std::string_view(version->name) != "amdgpu" ||
          amdgpu_device_initialize(fd.get(), &drm_major, &drm_minor, &device) != 0)
         continue;
      chip result;
      const bool described = drvtrace_amdgpu_describe(device, &result);
      amdgpu_device_deinitialize(device);
      if (!described)
         throw CLI::RuntimeError(2);
      return result;
   }
   throw std::runtime_error("no AMD GPU can be opened in /dev/dri; describe one with --chip FILE");
}

std::string
as_json(const chip &chip, const buffer_layout &layout, uint64_t va, const trace_streams &streams)
{
   nlohmann::ordered_json out = {
      {"gfx_level", generation_of(chip).name},
      {"buffer_va", fmt::format("{:#018x}", va)},
      {"size_per_se", layout.engine_size},
      {"total_size", layout.total_size},
   };
   for (uint32_t se = 0; se < chip.max_se; se++) {
      out["engines"].push_back({{"se", se},
                                {"active", is_active(chip, se)},
                                {"info_offset", layout.info_offset(se)},
                                {"data_offset", layout.data_offset(se)}});
   }
   for (const auto &[order, spans] :
        {std::pair("start_order", streams.start()), std::pair("stop_order", streams.stop())}) {
      for (const auto &[name, words] : spans) {
         out[order].push_back(name);
         out[std::string(name)] = fmt::format("{:08x}", fmt::join(*words, " "));
      }
   }
   return out.dump(1) + '\n';
}

std::string
as_text(const chip &chip, const buffer_layout &layout, uint64_t va, const trace_streams &streams)
{
   const generation &gfx = generation_of(chip);
   std::string text =
      fmt::format("{}{}{}: {} bytes at {:#x}, {} for each shader engine\n\n", printable(chip.name),
                  *chip.name ? ", " : "", gfx.name, layout.total_size, va, layout.engine_size);
   text += fmt::format("  SE  {:<18}  {:<18}  traced unit\n", "info", "data");
   for (uint32_t se = 0; se < chip.max_se; se++) {
      const std::string unit = !is_active(chip, se)
                                  ? "fused off"
                                  : fmt::format("{} {}", gfx.level < DRVTRACE_GFX10 ? "CU" : "WGP",
                                                gfx.traced_unit(chip.cu_mask[se][0]));
      text += fmt::format("  {:>2}  {:#018x}  {:#018x}  {}\n", se, va + layout.info_offset(se),
                          va + layout.data_offset(se), unit);
   }
   for (const auto &[title, spans] :
        {std::pair("Start", streams.start()), std::pair("Stop", streams.stop())}) {
      text += fmt::format("\n{}\n", title);
      for (const auto &[name, words] : spans)
         text += fmt::format("  {}\n{}", name, decode_packets(*words, streams.registers));
   }
   return text;
}

void
print_streams(const sqtt_options &options)
{
   const auto va = parse_count(options.va), size = parse_size(options.size);
   const std::string queue = lower_case(trim(options.queue));
   if (!va)
      throw std::runtime_error("--va '" + options.va +
                               "' is not a 64-bit address; write one such as 0x100200000");
   if (!size)
      throw std::runtime_error("--size '" + options.size +
                               "' is not a size; write one such as 33554432 or 32M");
   if (queue != "graphics" && queue != "compute")
      throw std::runtime_error("--queue '" + options.queue +
                               "' cannot be traced; use graphics or compute");

   const chip chip = options.chip_path ? read_chip_file(*options.chip_path) : describe_first_gpu();
   const trace_settings settings = {*size, options.no_instruction_timing ? 0 : UINT32_MAX};
   const trace_streams streams(chip, settings, *va, queue == "compute");
   std::cout << (options.json ? as_json : as_text)(chip, buffer_layout(chip, *size), *va, streams);
   if (!std::cout.flush())
      throw std::runtime_error("cannot write the output; check where it is sent");
}

} // namespace

void
add_sqtt_command(CLI::App &app)
{
   const auto options = std::make_shared<sqtt_options>();
   CLI::App *command = app.add_subcommand(
      "sqtt", "Print an AMD chip's trace buffer layout, and its start and stop streams");
   command
      ->add_option("--chip", options->chip_path,
                   "JSON with a \"device\" object; by default, the first AMD GPU")
      ->type_name("FILE");
   command->add_option("--va", options->va, "The buffer's GPU address, a multiple of 4096")
      ->type_name("ADDRESS")
      ->required();
   command->add_option("--size", options->size, "For each shader engine; may end in K, M or G")
      ->type_name("BYTES")
      ->required();
   command->add_option("--queue", options->queue, "The queue that runs the streams")
      ->type_name("graphics|compute")
      ->required();
   command->add_flag("--no-instruction-timing", options->no_instruction_timing,
                     "Leave out instruction tokens (from GFX10)");
   command->add_flag("--json", options->json, "Print the dwords as JSON");
   command->callback([options] { print_streams(*options); });
}

} // namespace drvtrace::tools
