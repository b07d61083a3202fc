#pragma once

#include "drvtrace/session.h"

#include <optional>
#include <string>

namespace drvtrace {

constexpr uint32_t max_capture_frames = 1'000'000;
constexpr size_t max_config_bytes = 32 << 10;

// The environment, read once for each session.
struct options {
   uint32_t modes = 0;
   bool system_perfetto = false; // MESA_GPU_TRACES=perfetto
   bool no_render_ops = false;

   std::string trigger_path;
   bool trigger_is_shared = false;
   std::optional<uint64_t> trigger_frame;
   bool per_submit = false;
   bool wait = false;
   std::string config; // the text of DRVTRACE_CONFIG
   uint32_t frames = 1;

   std::string directory;
   std::string list_path;
   uint64_t history_bytes = 64 << 20;
   uint64_t recorder_ns = 0;
   uint64_t hitch_ns = 0;

   // Whether the user has said when to capture. If not, the whole run is.
   bool has_trigger() const
   {
      return !trigger_path.empty() || trigger_frame || per_submit || wait || !config.empty() ||
             recorder_ns;
   }
};

// Returns nothing if there is nothing to trace.
std::optional<options> read_options(const drvtrace_session_params &params);

} // namespace drvtrace
