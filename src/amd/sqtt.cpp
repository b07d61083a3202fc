#include "amd/sqtt.hpp"

#include "common/capture/capture.hpp"
#include "common/capture/config.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"
#include "util/settings.hpp"

#include <algorithm>

using namespace drvtrace;
using namespace drvtrace::amd;

namespace {

constexpr uint64_t default_engine_size = 32 << 20;
// Doubling stops where the rest of a 2 GiB file still has room.
constexpr uint64_t max_grown_total = 1536 << 20;

constexpr source_kind source_kinds[] = {
   {"rgp", need_thread_trace | need_queue_events | need_code | need_calibration, nullptr},
   {"asicinfo", 0, write_asic_info},
   {"apiinfo", 0, write_api_info},
   {"clockcalibration", need_calibration, write_clock_calibration},
   {"codeobject", need_code, write_code_objects},
   {"queuetimings", need_queue_events, write_queue_timings},
   {"gpuperfexp", need_thread_trace, write_sqtt_data},
};

const drvtrace_sqtt_params &
checked(const drvtrace_sqtt_params &params)
{
   generation_of(params.chip);
   const winsys &ws = params.winsys;
   if (!ws.allocate || !ws.release || !ws.submit || !ws.wait)
      throw std::invalid_argument(
         "the winsys is incomplete; set allocate, release, submit and wait");
   if (unsigned(params.client) > DRVTRACE_SQTT_CLIENT_HIP)
      throw std::invalid_argument("the client is unknown; use a drvtrace_sqtt_client");
   return params;
}

uint64_t
read_engine_size(const chip &chip)
{
   const std::string text = env_text("RADV_THREAD_TRACE_BUFFER_SIZE");
   const uint64_t size = text.empty() ? default_engine_size : parse_size(text).value_or(0);
   if (!size || size > max_engine_size) {
      throw std::invalid_argument("RADV_THREAD_TRACE_BUFFER_SIZE='" + text +
                                  "' is not a size that the hardware takes; set it from 1 to " +
                                  std::to_string(max_engine_size) + " bytes (or with K, M or G)");
   }
   return buffer_layout(chip, size).engine_size;
}

uint32_t
read_instruction_timing()
{
   const auto mask = env_count("RADV_THREAD_TRACE_INSTRUCTION_TIMING_SE_MASK", 0, UINT32_MAX);
   const bool on = env_flag("RADV_THREAD_TRACE_INSTRUCTION_TIMING").value_or(true);
   return on ? mask.value_or(UINT32_MAX) : 0;
}

void
say_there_are_no_counters(const char *setting)
{
   log_error_once("ignoring %s: thread traces hold no performance counters; remove it", setting);
}

} // namespace

drvtrace_sqtt::drvtrace_sqtt(const drvtrace_sqtt_params &params)
   : device(checked(params)), generation(fork_generation()),
     instruction_timing_engines(read_instruction_timing()),
     queue_events(env_flag("RADV_THREAD_TRACE_QUEUE_EVENTS").value_or(true)),
     growth_limit(params.max_buffer_size ? params.max_buffer_size
                                         : max_grown_total / params.chip.max_se),
     engine_size(read_engine_size(params.chip)), power(device), tracer(device), timer(device)
{
   if (env_flag("RADV_THREAD_TRACE_CACHE_COUNTERS").value_or(false))
      say_there_are_no_counters("RADV_THREAD_TRACE_CACHE_COUNTERS");
   for (const source_kind &kind : source_kinds)
      sources.push_back({this, &kind});
}

void
drvtrace_sqtt::add_sources(drvtrace_session *session)
{
   static constexpr auto self = [](void *data) -> const source & {
      return *static_cast<source *>(data);
   };

   for (source &entry : sources) {
      drvtrace_source callbacks = {
         .name = entry.kind->name,
         .data = &entry,
         .prepare = [](void *data, drvtrace_capture *capture,
                       void *queue) { self(data).owner->prepare(self(data), *capture, queue); },
         .begin = [](void *data, drvtrace_capture *capture,
                     void *queue) { self(data).owner->begin(*capture, queue); },
         .end = [](void *data, drvtrace_capture *capture,
                   void *queue) { self(data).owner->end(*capture, queue); },
         .save =
            [](void *data, drvtrace_capture *capture, bool last_call) {
               return self(data).owner->save(self(data), *capture, last_call);
            },
      };
      const bool first = &entry == &sources.front();
      if (first) {
         callbacks.modes = DRVTRACE_MODE_RGP;
         callbacks.frame_end = [](void *data, uint64_t frame) {
            self(data).owner->frame.store(frame, std::memory_order_relaxed);
         };
         callbacks.destroy = [](void *data) { delete self(data).owner; };
      } else if (entry.kind->needs & need_thread_trace) {
         callbacks.configure = [](void *data, drvtrace_capture *, const char *json) {
            return self(data).owner->configure_thread_trace(json);
         };
      }
      // A driver may have put a source of its own under one of PAL's names.
      if (!drvtrace_session_add_source(session, &callbacks) && first)
         throw std::invalid_argument(
            "the session has started, or has them already; add them once, before it starts");
   }
}

const char *
drvtrace_sqtt::configure_thread_trace(const char *json)
try {
   config_object root = config_object::parse(json);
   config_object sqtt = root.object("sqtt"), spm = root.object("spm");
   root.no_other_keys();

   const bool enabled = sqtt.flag("enabled", true);
   const uint64_t mib = sqtt.count("memoryLimitInMb", 80, 1, max_engine_size >> 20);
   const bool instructions = sqtt.flag("enableInstructionTokens", false);
   const bool exec_tokens = sqtt.flag("enableExecPopTokens", false);
   const uint32_t engines = sqtt.count("seMask", 0, 0, UINT32_MAX);
   sqtt.no_other_keys();

   const bool counters = spm.flag("enabled", false);
   for (const char *key : {"sampleFrequency", "memoryLimitInMb", "perfCounters"})
      spm.has(key);
   spm.no_other_keys();
   if (counters)
      say_there_are_no_counters("gpuperfexp's spm");

   configured.reset();
   if (enabled) {
      configured = {mib << 20,
                    !instructions ? 0
                    : engines     ? engines
                                  : UINT32_MAX,
                    exec_tokens && device.chip.gfx_level >= DRVTRACE_GFX11};
   }
   return nullptr;
} catch (const config_error &error) {
   refusal = error.what();
   return refusal.c_str();
}

void
drvtrace_sqtt::add_queue(const drvtrace_sqtt_queue_params &params)
{
   if (!params.queue || unsigned(params.type) > DRVTRACE_SQTT_QUEUE_COMPUTE ||
       find_queue(params.queue))
      throw std::invalid_argument("cannot trace a queue; add each graphics or compute queue once");
   const std::lock_guard lock(mutex);
   gpu_queue &added =
      queues.emplace_back(gpu_queue{device.winsys, params, uint32_t(queues.size())});
   if (!params.winsys_queue)
      added.params.winsys_queue = params.queue;
}

const gpu_queue *
drvtrace_sqtt::find_queue(const void *queue)
{
   const std::lock_guard lock(mutex);
   const auto found =
      std::ranges::find(queues, queue, [](const gpu_queue &entry) { return entry.params.queue; });
   return found == queues.end() ? nullptr : &*found;
}

std::vector<const gpu_queue *>
drvtrace_sqtt::all_queues()
{
   const std::lock_guard lock(mutex);
   std::vector<const gpu_queue *> result;
   result.reserve(queues.size());
   for (const gpu_queue &queue : queues)
      result.push_back(&queue);
   return result;
}

recording *
drvtrace_sqtt::recording_of(const drvtrace_capture &capture)
{
   const std::lock_guard lock(mutex);
   const auto found = recordings.find(&capture);
   return found == recordings.end() ? nullptr : &found->second;
}

void
drvtrace_sqtt::prepare(const source &source, drvtrace_capture &capture, void *queue)
{
   // A submit to a transfer or video queue runs no shaders.
   if (capture.options.per_submit && !find_queue(queue))
      return;

   std::unique_lock lock(mutex);
   recording &recorded = recordings[&capture];
   lock.unlock();

   const bool legacy = !source.kind->write_chunks;
   uint32_t needs = source.kind->needs;
   if (legacy && !queue_events)
      needs &= ~need_queue_events;
   if (!legacy && !configured)
      needs &= ~need_thread_trace;

   if (needs & need_thread_trace && !legacy)
      recorded.trace.settings = *configured;
   else if (needs & ~recorded.needs & need_thread_trace)
      recorded.trace.settings = {engine_size, instruction_timing_engines};
   recorded.needs |= needs;
   recorded.unsaved_sources.push_back(source.kind);

   // Now, so that the clocks settle during the preparation.
   try {
      if (needs & need_thread_trace && !recorded.power)
         recorded.power.emplace(power);
   } catch (const std::exception &error) {
      recorded.trace_error = error.what();
   }
}

void
drvtrace_sqtt::begin(drvtrace_capture &capture, void *queue)
{
   recording *recorded = recording_of(capture);
   if (!recorded || recorded->begin_ns)
      return;
   const gpu_queue *target = find_queue(queue);
   if (target && target->params.flush)
      target->params.flush(queue);

   const winsys &ws = device.winsys;
   recorded->calibrated = ws.read_clocks && ws.read_clocks(ws.data, &recorded->clocks);
   {
      const std::lock_guard lock(mutex);
      recorded->begin_ns = now_ns();
      keep_code_locked();
      running = recorded;
      if (!target && !queues.empty())
         target = &queues.front();
   }

   try {
      if (recorded->power && !target)
         throw std::runtime_error("no thread trace, as the driver has added no queue to run it on");
      if (recorded->power)
         tracer.start(recorded->trace, *target);
   } catch (const std::exception &error) {
      recorded->trace_error = error.what();
   }
}

void
drvtrace_sqtt::end(drvtrace_capture &capture, void *queue)
{
   recording *recorded = recording_of(capture);
   if (!recorded || recorded->end_ns)
      return;
   const gpu_queue *target = find_queue(queue);
   if (target && target->params.flush)
      target->params.flush(queue);
   {
      const std::lock_guard lock(mutex);
      running = nullptr;
      recorded->end_ns = now_ns();
   }

   if (recorded->trace.started)
      tracer.stop(recorded->trace, target);
   for (const gpu_queue *timed : all_queues()) {
      std::unique_lock lock(mutex);
      const auto stream = timer.fence_stream(recorded->log, *timed);
      lock.unlock();
      const gpu_fence &stopped = recorded->trace.stopped;
      const gpu_fence fence = stopped.queue == timed ? stopped
                              : stream               ? timed->submit(*stream)
                                                     : gpu_fence{};
      if (fence)
         recorded->log.fences.push_back(fence);
   }
}

unsigned
drvtrace_sqtt::log_queue_event(void *queue, const drvtrace_sqtt_queue_event &event,
                               drvtrace_sqtt_stream *streams)
{
   const gpu_queue *target = find_queue(queue);
   const std::lock_guard lock(mutex);
   recording *recorded = running;
   if (!target || !recorded || !(recorded->needs & need_queue_events))
      return 0;
   return timer.record(recorded->log, *target, event, frame, streams);
}

void
drvtrace_sqtt::keep_code_locked()
{
   uint64_t oldest_ns = UINT64_MAX;
   for (const auto &[capture, recorded] : recordings)
      oldest_ns = std::min(oldest_ns, recorded.begin_ns ? recorded.begin_ns : UINT64_MAX);
   code.keep_since(oldest_ns);
}
