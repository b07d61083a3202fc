#include "common/memory/model.hpp"

#include "drvtrace/source.h"

#include <fmt/format.h>

namespace drvtrace::memory {
namespace {

// Records that are closer than this, a few microseconds, share their time.
constexpr uint64_t ticks_per_step = 8192;
// Beyond this many between two ticks, only each heap's latest value is kept.
constexpr size_t max_samples = 1024;

} // namespace

model::model(const drvtrace_memory_params &params, uint64_t history_limit)
   : counts_usage(params.timeline),
     past(history_limit ? std::make_optional<history>(history_limit, now_ns()) : std::nullopt),
     memory(past ? &*past : nullptr), objects(past ? &*past : nullptr, memory)
{
   if (past)
      pages.emplace(*past, params);
}

void
model::sample_usage()
{
   for (unsigned heap = 0; counts_usage && heap < sampled.size(); heap++) {
      const uint64_t bytes = memory.usage()[heap];
      if (std::exchange(sampled[heap], bytes) == bytes || heap == DRVTRACE_HEAP_NONE)
         continue;
      const auto overflow = samples.begin() + std::min(samples.size(), max_samples);
      const auto same = std::ranges::find(overflow, samples.end(), heap, &usage_sample::heap);
      (same == samples.end() ? samples.emplace_back() : *same) = {heap, time_ns, bytes};
   }
}

[[gnu::always_inline]] inline void
model::apply(const record &next)
{
   const record_words &words = next.words;
   switch (next.kind) {
   case record_buffer:
      active |= !buffer_traits::is_internal(words[2]);
      objects.create_buffer(words[0], words[1], words[2]);
      break;
   case record_create: {
      const auto info = next.info<drvtrace_resource_info>();
      active |= !info.internal;
      clamped += !objects.create(info);
      break;
   }
   case record_bind:
      clamped += !objects.bind({words[0], words[1], words[2]});
      break;
   case record_other_bind:
      clamped += !objects.bind(next.info<drvtrace_bind_info>());
      break;
   case record_destroy:
      if (objects.destroy(words[0]))
         sample_usage();
      break;
   case record_name:
      objects.rename(words[1], next.text());
      break;
   case record_allocate: {
      const auto info = next.info<drvtrace_allocation_info>();
      active |= !info.internal;
      dropped += !memory.add(info);
      sample_usage();
      break;
   }
   case record_free:
      memory.remove(words[0]);
      sample_usage();
      break;
   case record_cpu_map:
      memory.set_cpu_mapped(words[0], words[1]);
      break;
   case record_residency:
      memory.set_resident(words[0], words[1]);
      break;
   case record_pages:
      if (pages)
         dropped += !pages->update(words[0], words[1], drvtrace_heap(words[2]));
      break;
   case record_mark:
      active = true;
      if (past)
         past->add(rmv::blank<rmv::misc>().set(rmv::misc::kind, words[0]));
      break;
   case record_snapshot:
      active = true;
      if (past)
         past->add_snapshot(std::string(next.text().empty() ? "Snapshot" : next.text()));
      break;
   case record_failure:
      active = true;
      failed_size = words[0];
      break;
   case record_trigger:
      triggered[words[0]] = cut_for(drvtrace_reason(words[1]));
      break;
   }
}

void
model::set_time(uint64_t ns)
{
   time_ns = ns;
   if (past)
      past->set_time(ns);
}

uint64_t
model::read(record_queue &queue)
{
   const auto [records, reached] = queue.read();
   objects.prefetch(records);
   uint64_t next_step = 0;
   for (const record &next : records) {
      if (next.ticks >= next_step) [[unlikely]] {
         next_step = next.ticks + ticks_per_step;
         set_time(queue.to_ns(next.ticks));
      }
      try {
         if (past && past->full()) [[unlikely]]
            fold();
         apply(next);
      } catch (const std::bad_alloc &) {
         dropped++;
      }
   }
   events += records.size();
   set_time(queue.to_ns(reached));
   return reached;
}

void
model::fold()
{
   past->begin_state();
   objects.restate(true);
   memory.restate();
   objects.restate(false);
   pages->restate();
   past->end_state();
}

cut
model::take_cut()
{
   if (past->needs_generation())
      fold();
   return {past->view(), events, clamped, dropped, active};
}

cut
model::cut_for(drvtrace_reason reason)
{
   cut result = take_cut();
   const bool failed = reason == DRVTRACE_REASON_OUT_OF_MEMORY;
   result.view.snapshots.push_back({result.view.end_time, failed ? "Out of memory" : "Capture"});
   if (failed) {
      const auto &used = memory.usage();
      const std::string owners = objects.largest_owners();
      result.failure = fmt::format(
         "an allocation{} failed with {} of device and {} of system memory in use{}{}",
         failed_size ? " of " + size_text(failed_size) : "",
         size_text(used[DRVTRACE_HEAP_LOCAL] + used[DRVTRACE_HEAP_INVISIBLE]),
         size_text(used[DRVTRACE_HEAP_SYSTEM]), owners.empty() ? "" : "; largest owners: ", owners);
   }
   return result;
}

cut
model::take_cut(const drvtrace_capture &capture)
{
   auto found = triggered.extract(uintptr_t(&capture));
   return found ? std::move(found.mapped()) : cut_for(drvtrace_capture_reason(&capture));
}

} // namespace drvtrace::memory
