#include "common/capture/options.hpp"

#include "common/capture/config.hpp"
#include "util/clock.hpp"
#include "util/file.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"

#include <algorithm>

namespace drvtrace {
namespace {

// Stands for the modes that only Mesa's drivers have.
constexpr uint32_t mode_of_mesa = 1u << 31;
constexpr uint64_t default_recorder_ns = 5 * ns_per_s;

constexpr struct {
   std::string_view word;
   uint32_t modes;
} mode_words[] = {
   {"rmv", DRVTRACE_MODE_RMV},
   {"rgp", DRVTRACE_MODE_RGP},
   {"perfetto", DRVTRACE_MODE_PERFETTO},
   {"tracy", DRVTRACE_MODE_TRACY},
   {"all", DRVTRACE_MODE_RMV | DRVTRACE_MODE_RGP | DRVTRACE_MODE_PERFETTO},
   {"rra", mode_of_mesa},
   {"ctxroll", mode_of_mesa},
   {"gamma", mode_of_mesa},
   {"ranges", mode_of_mesa},
};

uint32_t
modes_of_word(std::string_view word)
{
   const auto *found = std::ranges::find(mode_words, word, [](auto &entry) { return entry.word; });
   return found == std::end(mode_words) ? 0 : found->modes;
}

uint32_t
parse_modes(std::string_view text)
{
   uint32_t modes = 0;
   for (const std::string &word : split_words(text)) {
      if (!modes_of_word(word)) {
         log_error_once(
            "ignoring '%s' in MESA_VK_TRACE: the modes are rmv, rgp, perfetto and tracy",
            word.c_str());
      }
      modes |= modes_of_word(word);
   }
   return modes;
}

// Naming a source turns on the mode that makes a driver create it.
void
read_config(options &result)
{
   const std::string path = env_path("DRVTRACE_CONFIG");
   if (path.empty())
      return;
   try {
      std::string text = read_small_file(path, max_config_bytes);
      for (config_object &source : config_object::parse(text).list("sources")) {
         const uint32_t modes = modes_of_word(lower_case(source.text("name")));
         result.modes |= modes ? modes : uint32_t(DRVTRACE_MODE_RGP);
      }
      result.config = std::move(text);
   } catch (const std::runtime_error &error) {
      log_error_once("ignoring DRVTRACE_CONFIG until it is corrected: %s", error.what());
   }
}

bool
wants_system_perfetto()
{
   const auto words = split_words(env_text("MESA_GPU_TRACES"));
   return std::ranges::count(words, "perfetto") || std::ranges::count(words, "all");
}

} // namespace

std::optional<options>
read_options(const drvtrace_session_params &params)
{
   options result;
   result.modes = parse_modes(params.modes ? params.modes : env_text("MESA_VK_TRACE"));
   read_config(result);

   result.hitch_ns = env_duration_ns("DRVTRACE_HITCH_MS", ns_per_ms, ns_per_hour).value_or(0);
   result.recorder_ns = env_duration_ns("DRVTRACE_RECORDER", ns_per_s, 24 * ns_per_hour)
                           .value_or(result.hitch_ns ? default_recorder_ns : 0);
   if (result.recorder_ns)
      result.modes |= DRVTRACE_MODE_PERFETTO;

   const uint32_t not_ours = params.delegated_modes | mode_of_mesa;
   result.trigger_is_shared = result.modes & not_ours;
   result.modes &= ~not_ours;
   result.no_render_ops = params.no_render_ops;
   result.system_perfetto = wants_system_perfetto();
   if (!result.modes && !result.system_perfetto && !params.always)
      return {};

   if (result.modes) {
      result.per_submit = env_flag("MESA_VK_TRACE_PER_SUBMIT").value_or(false);
      result.wait = env_flag("DRVTRACE_WAIT").value_or(false);
   }
   if (result.modes && !result.per_submit) {
      result.trigger_path = env_path("MESA_VK_TRACE_TRIGGER");
      result.trigger_frame = env_count("MESA_VK_TRACE_FRAME", 0, UINT32_MAX);
   }
   result.frames = env_count("DRVTRACE_FRAMES", 1, max_capture_frames).value_or(result.frames);
   result.history_bytes =
      env_size("DRVTRACE_HISTORY", 64 << 10, 1 << 30).value_or(result.history_bytes);
   result.list_path = env_path("DRVTRACE_LIST");
   result.directory = env_path("DRVTRACE_DIR");
   while (result.directory.size() > 1 && result.directory.ends_with('/'))
      result.directory.pop_back();
   if (result.directory.empty())
      result.directory = "/tmp";
   return result;
}

} // namespace drvtrace
