#include "common/vulkan/spans.hpp"

#include "common/vulkan/timer.hpp"
#include "common/vulkan/vulkan_tracepoints.h"
#include "util/clock.hpp"
#include "util/log.hpp"

#include <charconv>
#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <thread>

using namespace drvtrace;
using namespace drvtrace::vulkan;
using namespace std::chrono_literals;

namespace {

constexpr size_t max_open_untimed = 4096;

// Asking for the device's clock alone works on every driver, and is as tight as Vulkan's own
// pairing.
bool
sample_clocks(void *data, drvtrace_clock_sample *sample)
{
   const uint64_t before = now_ns();
   const bool sampled = static_cast<const gpu *>(data)->sample_clock(sample->gpu_ticks);
   sample->deviation_ns = now_ns() - before;
   sample->cpu_ns = before + sample->deviation_ns / 2;
   return sampled;
}

const char *
or_else(const char *name, const char *otherwise)
{
   return *name ? name : otherwise;
}

drvtrace_span_info
zone_info(const drvtrace_zone_site &site, const char *name)
{
   return {.name = name,
           .file = site.file,
           .function = site.function,
           .line = site.line,
           .color = site.color};
}

} // namespace

const char *
drvtrace_vk_spans::fetch_results(submission &work)
{
   // Polling, because some drivers spin in vkWaitForFences, and so that we can be told to give up.
   for (auto pause = 50us;; pause = std::min(pause * 2, 1000us)) {
      std::unique_lock lock(device_mutex);
      const VkResult status = abandoned ? VK_TIMEOUT : work.status();
      if (status == VK_NOT_READY) {
         lock.unlock();
         std::this_thread::sleep_for(pause);
         continue;
      }
      if (status == VK_ERROR_DEVICE_LOST)
         return device_lost;
      if (status != VK_SUCCESS || !work.read_results())
         return "the GPU did not finish it";

      // Here rather than at the next submit, on the application's thread.
      work.rewind();

      if (!clock && !work.times.empty()) {
         const drvtrace_gpu_clock_params params = {
            .period_ns = timer.vk.period_ns,
            .valid_bits = timer.vk.family(family).valid_bits,
            .sample = timer.vk.GetCalibratedTimestamps ? sample_clocks : nullptr,
            .data = &timer.vk,
         };
         if (!(clock = drvtrace_gpu_clock_create(&params)))
            throw std::bad_alloc();
      }
      if (!work.times.empty())
         drvtrace_gpu_clock_convert(clock, work.times.data(), work.times.size(), work.submit_ns,
                                    now_ns());
      return nullptr;
   }
}

void
drvtrace_vk_spans::await(submission &work)
{
   if (std::exchange(work.awaited, true))
      return;
   last_stamp = previous_stamp;
   if (work.follows_gap) {
      std::ranges::fill(open, open_spans());
      last_ns = work.submit_ns;
   }
   if (!work.failure) {
      work.failure = "out of memory";
      guarded([&] { work.failure = fetch_results(work); });
   }
   if (work.failure)
      untimed = work.failure;
}

uint64_t
drvtrace_vk_spans::time_of(submission &work, stamp index)
{
   await(work);
   // A new calibration could step back, and so could the end of a barrier that held nothing up.
   if (!work.failure && index < work.times.size() && std::exchange(last_stamp, index) != index) {
      last_ns = std::max(last_ns, work.times[index]);
      untimed = nullptr;
   }
   return last_ns;
}

void
drvtrace_vk_spans::retire(submission &work)
{
   await(work);
   drvtrace_submission_retire(work.spans, !work.failure);
   if (work.failure == device_lost)
      drvtrace_session_trigger(timer.session, DRVTRACE_REASON_DEVICE_LOST);
}

void
drvtrace_vk_spans::abandon_device()
{
   const std::lock_guard lock(device_mutex);
   abandoned = true;
}

void
drvtrace_vk_spans::begin(stack kind, const void *flush_data, uint64_t time_ns,
                         const drvtrace_span_info &info)
{
   const auto &work = *static_cast<const submission *>(flush_data);
   open_spans &spans = open[kind];
   spans.depth++;
   if (untimed && spans.untimed.size() < max_open_untimed)
      guarded([&] { spans.untimed.emplace_back(spans.depth, untimed); });

   if (callstack.empty())
      return drvtrace_span_begin(work.spans, kind, time_ns, &info);
   const drvtrace_arg arg = {"callstack", callstack.c_str()};
   drvtrace_span_info with_callstack = info;
   with_callstack.args = &arg;
   with_callstack.arg_count = 1;
   drvtrace_span_begin(work.spans, kind, time_ns, &with_callstack);
   callstack.clear();
}

void
drvtrace_vk_spans::end(stack kind, const void *flush_data, uint64_t time_ns)
{
   const auto &work = *static_cast<const submission *>(flush_data);
   open_spans &spans = open[kind];
   const char *reason = untimed;
   if (!spans.depth)
      return;
   if (!spans.untimed.empty() && spans.untimed.back().first == spans.depth) {
      reason = spans.untimed.back().second;
      spans.untimed.pop_back();
   }
   spans.depth--;

   if (reason)
      drvtrace_span_untimed(work.spans, kind, reason);
   else
      drvtrace_span_end(work.spans, kind, time_ns, nullptr);
}

const char *
drvtrace_vk_format_args(const drvtrace_vk_args *args)
{
   thread_local char text[512];
   const drvtrace_vk_command &command = *args->command;
   char *end = text, *const limit = std::end(text) - 1;
   end = fmt::format_to_n(end, limit - end, "{}(", command.name).out;
   for (uint32_t i = 0; i < command.arg_count; i++) {
      end = fmt::format_to_n(end, limit - end, "{}{}={}", i ? " " : "", command.arg_names[i],
                             args->values[i])
               .out;
   }
   *fmt::format_to_n(end, limit - end, ")").out = '\0';
   return text;
}

const char *
drvtrace_vk_format_callstack(const drvtrace_vk_callstack *callstack)
{
   thread_local char text[4096];
   char *end = text, *const limit = std::end(text) - 1;
   for (uint32_t i = 0; i < callstack->depth; i++) {
      // The module and offset suit addr2line, where the symbol is not exported.
      Dl_info found = {};
      dladdr(callstack->callers[i], &found);
      const std::unique_ptr<char, void (*)(void *)> demangled(
         found.dli_sname ? abi::__cxa_demangle(found.dli_sname, nullptr, nullptr, nullptr)
                         : nullptr,
         free);
      const char *symbol = demangled ? demangled.get() : found.dli_sname;
      end = fmt::format_to_n(end, limit - end, "{}{} ({}+{:#x})", i ? " < " : "",
                             symbol ? symbol : "?", found.dli_fname ? found.dli_fname : "?",
                             uintptr_t(callstack->callers[i]) - uintptr_t(found.dli_fbase))
               .out;
   }
   *end = '\0';
   return text;
}

// The signature that the generator gives a tracepoint's callback.
#define ON(name)                                                                                   \
   void on_vk_##name(drvtrace_vk_spans *spans, [[maybe_unused]] uint64_t time_ns, uint16_t,        \
                     [[maybe_unused]] const void *work,                                            \
                     [[maybe_unused]] const struct trace_vk_##name *event, const void *)
#define ON_END(name, stack)                                                                        \
   ON(end_##name)                                                                                  \
   {                                                                                               \
      spans->end(drvtrace_vk_spans::stack, work, time_ns);                                         \
   }

ON(begin_command_buffer)
{
   const char *kind = event->secondary ? "Secondary command buffer" : "Command buffer";
   spans->begin(drvtrace_vk_spans::command_buffers, work, time_ns,
                {.name = or_else(event->name, kind), .command_buffer = event->handle});
}

ON(begin_render_pass)
{
   const fmt::format_int width(event->width), height(event->height);
   const drvtrace_arg args[] = {{"width", width.c_str()}, {"height", height.c_str()}};
   spans->begin(drvtrace_vk_spans::passes, work, time_ns,
                {.name = or_else(event->name, "Render pass"),
                 .render_pass = event->handle,
                 .args = args,
                 .arg_count = std::size(args)});
}

ON(begin_command)
{
   const auto &[command, values] = *reinterpret_cast<const drvtrace_vk_args *>(event->args);
   char digits[DRVTRACE_VK_COMMAND_ARGS][24];
   drvtrace_arg args[DRVTRACE_VK_COMMAND_ARGS + 1];
   uint32_t count = 0;
   for (; count < std::min<uint32_t>(command->arg_count, DRVTRACE_VK_COMMAND_ARGS); count++) {
      *std::to_chars(digits[count], std::end(digits[count]), values[count]).ptr = '\0';
      args[count] = {command->arg_names[count], digits[count]};
   }
   if (*event->pipeline)
      args[count++] = {"pipeline", event->pipeline};
   spans->begin(drvtrace_vk_spans::commands, work, time_ns,
                {.name = command->name, .args = args, .arg_count = count});
}

ON(begin_label)
{
   spans->begin(drvtrace_vk_spans::labels, work, time_ns, {.name = event->label});
}

ON(begin_queue_label)
{
   spans->begin(drvtrace_vk_spans::queue_labels, work, time_ns, {.name = event->label});
}

ON(begin_zone)
{
   spans->begin(drvtrace_vk_spans::zones, work, time_ns,
                zone_info(*event->site, event->site->name));
}

ON(begin_transient_zone)
{
   spans->begin(drvtrace_vk_spans::zones, work, time_ns, zone_info(*event->site, event->name));
}

ON(untimed)
{
   spans->untimed = event->reason;
}

ON(callstack)
{
   const auto *callstack = reinterpret_cast<const drvtrace_vk_callstack *>(event->callstack);
   guarded([&] { spans->callstack = drvtrace_vk_format_callstack(callstack); });
}

ON_END(command_buffer, command_buffers)
ON_END(render_pass, passes)
ON_END(command, commands)
ON_END(label, labels)
ON_END(queue_label, queue_labels)
ON_END(zone, zones)
