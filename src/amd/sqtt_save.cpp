#include "amd/sqtt.hpp"
#include "common/capture/capture.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <fmt/format.h>

using namespace drvtrace;
using namespace drvtrace::amd;

drvtrace_progress
drvtrace_sqtt::save(const source &source, drvtrace_capture &capture, bool last_call)
{
   recording *recorded = recording_of(capture);
   if (!recorded)
      return DRVTRACE_PROGRESS_DONE;

   drvtrace_progress progress = DRVTRACE_PROGRESS_DONE;
   try {
      if (recorded->begin_ns)
         progress = save_when_finished(source, capture, *recorded, last_call);
   } catch (const std::exception &error) {
      if (!capture.cancelled)
         guarded([&] { capture.report_error(error.what(), source.kind->name); });
   }
   if (progress != DRVTRACE_PROGRESS_PENDING)
      release(source, capture, *recorded);
   return progress;
}

drvtrace_progress
drvtrace_sqtt::save_when_finished(const source &source, drvtrace_capture &capture,
                                  recording &recorded, bool last_call)
{
   // Every source waits, so that the chunks keep the configuration's order.
   const auto is_busy = [](const gpu_fence &fence) {
      return fence.wait() == DRVTRACE_SQTT_FENCE_BUSY;
   };
   if (!last_call && std::ranges::any_of(recorded.log.fences, is_busy))
      return DRVTRACE_PROGRESS_PENDING;

   if (!(source.kind->needs & recorded.needs & need_thread_trace)) {
      write(source, capture, recorded);
      return DRVTRACE_PROGRESS_DONE;
   }
   if (!recorded.trace.started)
      throw std::runtime_error(recorded.trace_error);

   drvtrace_progress progress = DRVTRACE_PROGRESS_PENDING;
   tracer.read(recorded.trace, last_call, [&] {
      progress = DRVTRACE_PROGRESS_DONE;
      if (recorded.trace.full && !capture.cancelled)
         progress = cope_with_full_buffer(capture, recorded);
      // A configuration chose this very work, and a second capture would hold other work.
      if (!recorded.trace.full || !capture.config.empty())
         write(source, capture, recorded);
   });
   return progress;
}

drvtrace_progress
drvtrace_sqtt::cope_with_full_buffer(drvtrace_capture &capture, const recording &recorded)
{
   const uint64_t size = recorded.trace.settings.engine_size;
   const std::string cause = fmt::format("the thread trace filled its buffer of {} KiB for each "
                                         "shader engine",
                                         size >> 10);
   if (!capture.config.empty()) {
      capture.report_error(cause + ", so its end is missing; capture less, or raise gpuperfexp's "
                                   "memoryLimitInMb or RADV_THREAD_TRACE_BUFFER_SIZE",
                           "SqttData");
      return DRVTRACE_PROGRESS_DONE;
   }
   if (size * 2 > std::min(growth_limit, max_engine_size)) {
      throw std::runtime_error(cause + ", which cannot grow; capture less, or set "
                                       "RADV_THREAD_TRACE_INSTRUCTION_TIMING=0");
   }

   engine_size = std::max<uint64_t>(engine_size, size * 2);
   log_error("%s; %s twice the size (RADV_THREAD_TRACE_BUFFER_SIZE=%s starts there)", cause.c_str(),
             capture.options.per_submit ? "that submit is lost, and later ones get"
                                        : "capturing again with",
             std::to_string(size * 2).c_str());
   return DRVTRACE_PROGRESS_RETRY;
}

void
drvtrace_sqtt::write(const source &source, drvtrace_capture &capture, const recording &recorded)
{
   if (capture.cancelled)
      return;
   const uint32_t needs = source.kind->needs & recorded.needs;
   profile result = {.device = device, .cpu_ns = recorded.begin_ns, .clocks = recorded.clocks};
   if (needs & need_thread_trace) {
      result.settings = recorded.trace.settings;
      result.engines = recorded.trace.engines;
   }
   if (needs & need_code)
      result.code = code.during(recorded.begin_ns, recorded.end_ns);

   std::string remark;
   if (needs & need_calibration && !recorded.calibrated)
      remark = "the GPU's clock could not be read";
   const auto remark_on = [&](uint64_t count, const char *what) {
      if (count)
         remark += fmt::format("{}{}: {}", remark.empty() ? "" : "; ", what, count);
   };
   if (needs & need_queue_events) {
      const std::lock_guard lock(mutex);
      for (const gpu_queue &queue : queues) {
         const uint8_t type = queue.is_compute() ? 2 : 1;
         // PAL's chunks know a queue by its id alone.
         const uint64_t id = queue.params.id ? queue.params.id : uintptr_t(queue.params.queue);
         result.queues.push_back({id, queue.params.context, type, type});
      }
      remark_on(timer.read(recorded.log, result.events), "queue events without GPU times");
      remark_on(recorded.log.dropped, "queue events dropped");
   }

   if (source.kind->write_chunks) {
      source.kind->write_chunks(capture, result);
      if (!remark.empty())
         capture.report_error(remark, source.kind->name);
      return;
   }
   if (!cpu)
      cpu = describe_cpu();
   tm time = {};
   localtime_r(&capture.trigger_time, &time);
   output_file file = capture.create_file();
   remark_on(write_legacy(file, result, *cpu, time), "code objects past the limit of 2 GiB");
   remark_on(recorded.trace.full, "traces cut short");
   capture.announce(file, ".rgp", remark);
}

void
drvtrace_sqtt::release(const source &source, const drvtrace_capture &capture, recording &recorded)
{
   std::erase(recorded.unsaved_sources, source.kind);
   if (!recorded.unsaved_sources.empty())
      return;
   if (recorded.trace.started)
      tracer.release(recorded.trace);

   // Restoring the power state is slow, so the node outlives the lock.
   decltype(recordings)::node_type node;
   const std::lock_guard lock(mutex);
   node = recordings.extract(&capture);
   keep_code_locked();
   timer.release(recorded.log);
}
