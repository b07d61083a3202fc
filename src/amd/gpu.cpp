#include "amd/gpu.hpp"

#include "amd/streams.hpp"
#include "util/file.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <fstream>

namespace drvtrace::amd {
namespace {

drvtrace_sqtt_pstate
read_pstate()
{
   constexpr std::string_view names[] = {"none", "standard", "min_sclk", "min_mclk", "peak"};
   const std::string text = env_text("RADV_PROFILE_PSTATE");
   const auto *found = std::ranges::find(names, lower_case(text));
   if (found != std::end(names))
      return drvtrace_sqtt_pstate(found - names);
   if (!text.empty()) {
      log_error_once("ignoring RADV_PROFILE_PSTATE='%s': set it to peak, standard, min_sclk, "
                     "min_mclk or none",
                     text.c_str());
   }
   return DRVTRACE_SQTT_PSTATE_PEAK;
}

// Where the level cannot be read, RADV goes ahead too.
void
check_power_level(const chip &chip)
{
   const std::string folder(chip.sysfs_path, strnlen(chip.sysfs_path, sizeof(chip.sysfs_path)));
   const std::string path = folder + "/power_dpm_force_performance_level";
   std::string level;
   if (!folder.empty() && std::ifstream(path) >> level && !level.starts_with("profile")) {
      throw std::runtime_error(
         fmt::format("no thread trace, as it could hang the GPU at the power level '{}'; as root, "
                     "run: echo profile_peak > {}",
                     level, path));
   }
}

} // namespace

gpu_buffer::gpu_buffer(const winsys &ws, drvtrace_sqtt_usage usage, uint64_t size)
   : ws(ws), buffer{.size = align_up(size, page_size)}
{
   if (buffer.size > PTRDIFF_MAX || !ws.allocate(ws.data, usage, &buffer)) {
      throw std::runtime_error(
         fmt::format("cannot allocate {} KiB of GPU memory for a thread trace; free some, or lower "
                     "RADV_THREAD_TRACE_BUFFER_SIZE",
                     buffer.size >> 10));
   }
}

drvtrace_sqtt_stream
gpu_buffer::place(uint64_t offset, const dwords &words) const
{
   // The command processor fetches eight dwords at a time.
   const uint32_t count = align_up(std::max<size_t>(words.size(), 1), 8);
   auto *start = reinterpret_cast<uint32_t *>(bytes() + offset);
   std::fill(std::ranges::copy(words, start).out, start + count, pm4::padding);
   return {start, count, va() + offset};
}

drvtrace_sqtt_fence_status
gpu_fence::wait(uint64_t timeout_ns) const
{
   return queue->ws.wait(queue->ws.data, queue->params.winsys_queue, value, timeout_ns);
}

gpu_fence
gpu_queue::submit(const drvtrace_sqtt_stream &stream) const
{
   uint64_t value = 0;
   return ws.submit(ws.data, params.winsys_queue, &stream, 1, &value) ? gpu_fence{this, value}
                                                                      : gpu_fence{};
}

power_state::power_state(const drvtrace_sqtt_params &device) : device(device), pstate(read_pstate())
{
}

void
power_state::restore() const
{
   if (device.winsys.end_profiling)
      device.winsys.end_profiling(device.winsys.data, winsys_state);
}

power_state::hold::hold(power_state &power) : power(power)
{
   const std::lock_guard lock(power.mutex);
   const winsys &ws = power.device.winsys;
   if (!power.holds && ws.begin_profiling)
      power.winsys_state = ws.begin_profiling(ws.data, power.pstate);
   try {
      check_power_level(power.device.chip);
   } catch (...) {
      if (!power.holds)
         power.restore();
      throw;
   }
   power.holds++;
}

power_state::hold::~hold()
{
   const std::lock_guard lock(power.mutex);
   if (!--power.holds)
      power.restore();
}

} // namespace drvtrace::amd
