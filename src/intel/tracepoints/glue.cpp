#include "common/tracepoint/context.hpp"
#include "drvtrace/intel_tracepoints.h"
#include "drvtrace/tracepoint_bridge.h"
#include "intel/tracepoints/clock.hpp"
#include "intel/tracepoints/names.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"

#include <cstdarg>
#include <unordered_map>

using namespace drvtrace;

// Exists only if there is a timeline.
struct intel_ds_state {
   explicit intel_ds_state(const intel::gpu_counter &counter) : counter(counter) {}

   uint32_t classify(drvtrace_span_info &info);

   const uint32_t generation = fork_generation();
   intel::gpu_counter counter;
   drvtrace_timeline *timeline = nullptr;
   drvtrace_bridge *bridge = nullptr;
   bool records_on_demand = false;

   std::mutex mutex; // for the list, and the private members of each queue
   intel_ds_queue *queues = nullptr;

   // These belong to the context's worker.
   std::unordered_map<uint64_t, std::string> command_buffer_names;
   std::vector<drvtrace_arg> args;
};

namespace {

constexpr size_t max_named_command_buffers = 1 << 20;

// Spans nest within a stage, and need not across stages. The first prefix that fits a span's name
// gives its stage, and the rest are the driver's own operations.
constexpr std::string_view stage_prefixes[] = {
   "draw",       "stall",      "compute",          "blorp", "render_pass", "cmd_buffer_annotation",
   "cmd_buffer", "batch",      "queue_annotation", "frame", "xfb",         "as_",
   "rays",       "trace_copy",
};
static_assert(std::size(stage_prefixes) < DRVTRACE_SPAN_STACKS);

intel_ds_state *
state_of(const intel_ds_device *device)
{
   return device->state && device->state->generation == fork_generation() ? device->state : nullptr;
}

void
close_submit(intel_ds_queue &queue)
{
   drvtrace_bridge_end(std::exchange(queue.submit, nullptr));
}

// The timeline's submission for this id, which the submit or its first flush starts.
drvtrace_bridge_submit *
find_submit(intel_ds_state &state, intel_ds_queue &queue, uint64_t id)
{
   if (!queue.submit || queue.submit_id != id) {
      close_submit(queue);
      const bool was_sent = id != queue.submission_id;
      queue.submit =
         drvtrace_bridge_begin(state.bridge, queue.track, was_sent ? queue.submit_ns : 0);
      queue.submit_id = id;
   }
   return queue.submit;
}

void
add_timeline(intel_ds_device &device, const intel_ds_device_params &params,
             const intel::gpu_counter &counter)
{
   const drvtrace_timeline_params timeline = {params.name, "intel", params.system_perfetto};
   auto state = std::make_unique<intel_ds_state>(counter);
   state->timeline = drvtrace_timeline_create(params.session, &timeline);
   if (!state->timeline)
      return;
   if (!device.timestamp_frequency) {
      throw std::runtime_error(
         "the kernel gives no timestamp frequency for this Intel GPU, so it has no "
         "timeline; set timestamp_frequency in intel_ds_device_params");
   }

   const drvtrace_bridge_params bridge = {
      .utctx = &device.trace_context,
      .timeline = state->timeline,
      .clock = {.period_ns = double(ns_per_s) / device.timestamp_frequency,
                .valid_bits = counter.valid_bits,
                .sample =
                   [](void *data, drvtrace_clock_sample *sample) {
                      return static_cast<intel::gpu_counter *>(data)->sample(*sample);
                   },
                .data = &state->counter},
      .classify =
         [](void *data, drvtrace_span_info *info) {
            return static_cast<intel_ds_state *>(data)->classify(*info);
         },
      .data = state.get(),
   };
   state->bridge = drvtrace_bridge_create(&bridge);
   // A triggered capture needs the tracepoints of command buffers that were recorded earlier.
   state->records_on_demand =
      !(drvtrace_session_modes(params.session) & (DRVTRACE_MODE_PERFETTO | DRVTRACE_MODE_TRACY));
   if (state->records_on_demand)
      u_trace_context_set_perfetto(&device.trace_context,
                                   drvtrace_timeline_active(state->timeline));
   device.state = state.release();
}

} // namespace

uint32_t
intel_ds_state::classify(drvtrace_span_info &info)
{
   const std::string_view kind = info.name;
   uint32_t stage = 0;
   while (stage < std::size(stage_prefixes) && !kind.starts_with(stage_prefixes[stage]))
      stage++;

   // An annotation's only argument is the application's label.
   if (kind.ends_with("_annotation") && info.arg_count) {
      info.name = info.args[0].value;
      info.arg_count = 0;
   }
   if (info.command_buffer) {
      if (const auto named = command_buffer_names.find(info.command_buffer);
          named != command_buffer_names.end()) {
         args.assign(info.args, info.args + info.arg_count);
         // Perfetto overwrites an argument called command_buffer_name.
         args.push_back({"command_buffer_debug_name", named->second.c_str()});
         info.args = args.data();
         info.arg_count = args.size();
      }
   }
   return stage;
}

void
intel_driver_ds_init(intel_ds_name_cb_t name_cb)
{
   intel::set_name_source(name_cb);
   intel_gpu_tracepoint_config_variable();
}

void
intel_ds_device_init(intel_ds_device *device, const intel_ds_device_params *params)
{
   intel_gpu_tracepoint_config_variable();
   device->state = nullptr;
   device->timestamp_frequency = params->timestamp_frequency;
   guarded([&] {
      const intel::gpu_counter counter(params->drm_fd);
      if (counter.frequency)
         device->timestamp_frequency = counter.frequency;
      add_timeline(*device, *params, counter);
   });
}

void
intel_ds_device_fini(intel_ds_device *device)
{
   intel_ds_state *state = state_of(device);
   for (intel_ds_queue *queue = state ? state->queues : nullptr; queue; queue = queue->next)
      close_submit(*queue);
   u_trace_context_fini(&device->trace_context);
   if (state)
      drvtrace_bridge_destroy(state->bridge);
   delete state;
   device->state = nullptr;
}

intel_ds_queue *
intel_ds_device_init_queue(intel_ds_device *device, intel_ds_queue *queue, const char *name_format,
                           ...)
{
   *queue = {.device = device};
   if (intel_ds_state *state = state_of(device)) {
      char name[128];
      va_list args;
      va_start(args, name_format);
      vsnprintf(name, sizeof(name), name_format, args);
      va_end(args);
      queue->track = drvtrace_timeline_add_queue(state->timeline, name);

      const std::lock_guard lock(state->mutex);
      queue->next = std::exchange(state->queues, queue);
   }
   return queue;
}

uint64_t
intel_ds_ticks_to_ns(const intel_ds_device *device, uint64_t ticks)
{
   const uint64_t hertz = device->timestamp_frequency;
   return hertz ? ticks / hertz * ns_per_s + ticks % hertz * ns_per_s / hertz : ticks;
}

void
intel_ds_name_command_buffer(intel_ds_device *device, uint64_t handle, const char *name)
{
   intel_ds_state *state = state_of(device);
   if (!state)
      return;
   // In order with the flushes, so that work in flight keeps the name that it was submitted with.
   guarded([&] {
      tracepoint::after_flushes(device->trace_context,
                                [state, handle, text = std::string(name ? name : "")] {
                                   auto &names = state->command_buffer_names;
                                   names.erase(handle);
                                   if (!text.empty() && names.size() < max_named_command_buffers)
                                      names.emplace(handle, text);
                                });
   });
}

void
intel_ds_flush_data_init(intel_ds_flush_data *data, intel_ds_queue *queue, uint64_t submission_id)
{
   data->queue = queue;
   data->submission_id = submission_id;
   u_trace_init(&data->trace, &queue->device->trace_context);
}

void
intel_ds_flush_data_fini(intel_ds_flush_data *data)
{
   u_trace_fini(&data->trace);
}

void
intel_ds_queue_flush_data(intel_ds_queue *queue, u_trace *ut, intel_ds_flush_data *data,
                          uint32_t frame_nr, bool free_data)
{
   intel_ds_state *state = state_of(queue->device);
   if (!state)
      return u_trace_flush(ut, data, frame_nr, free_data);
   const std::lock_guard lock(state->mutex);
   drvtrace_bridge_flush(find_submit(*state, *queue, data->submission_id), ut, data, frame_nr,
                         free_data);
}

uint64_t
intel_ds_begin_submit(intel_ds_queue *queue)
{
   intel_ds_state *state = state_of(queue->device);
   if (!state)
      return 0;
   u_trace_context *utctx = &queue->device->trace_context;
   if (state->records_on_demand) {
      if (const bool active = drvtrace_timeline_active(state->timeline);
          active != u_trace_perfetto_active(utctx))
         u_trace_context_set_perfetto(utctx, active);
   }
   const std::lock_guard lock(state->mutex);
   find_submit(*state, *queue, queue->submission_id);
   queue->is_submitting = true;
   return now_ns();
}

void
intel_ds_end_submit(intel_ds_queue *queue, uint64_t start_ns)
{
   queue->submission_id++;
   if (intel_ds_state *state = state_of(queue->device)) {
      const std::lock_guard lock(state->mutex);
      drvtrace_bridge_sent(queue->submit, "submit");
      queue->submit_ns = start_ns;
      queue->is_submitting = false;
   }
}

void
intel_ds_device_process(intel_ds_device *device, bool eof)
{
   if (intel_ds_state *state = state_of(device)) {
      const std::lock_guard lock(state->mutex);
      for (intel_ds_queue *queue = state->queues; queue; queue = queue->next) {
         if (!queue->is_submitting)
            close_submit(*queue);
      }
   }
   u_trace_context_process(&device->trace_context, eof);
}
