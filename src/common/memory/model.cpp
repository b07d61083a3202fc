#include "common/memory/model.hpp"

#include "drvtrace/source.h"

#include <fmt/format.h>

namespace drvtrace::memory {
namespace {

// A logging thread may have to wait for one batch, or read one itself.
constexpr size_t batch_size = 4096;
// Beyond this many between two ticks, only each heap's latest value is kept.
constexpr size_t max_samples = 1024;

template <typename Payload>
const Payload &
payload(const record &of)
{
   return *reinterpret_cast<const Payload *>(&of + 1);
}

std::string_view
text_of(const record &of)
{
   return {&payload<char>(of) + sizeof(uint64_t), of.value};
}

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
   switch (next.kind) {
   case record_create:
      active |= !payload<drvtrace_resource_info>(next).internal;
      clamped += !objects.create(payload<drvtrace_resource_info>(next));
      break;
   case record_bind:
      clamped += !objects.bind(payload<drvtrace_bind_info>(next));
      break;
   case record_destroy:
      if (objects.destroy(payload<uint64_t>(next)))
         sample_usage();
      break;
   case record_name:
      objects.rename(payload<uint64_t>(next), text_of(next));
      break;
   case record_allocate:
      active |= !payload<drvtrace_allocation_info>(next).internal;
      dropped += !memory.add(payload<drvtrace_allocation_info>(next));
      sample_usage();
      break;
   case record_free:
      memory.remove(payload<uint64_t>(next));
      sample_usage();
      break;
   case record_cpu_map:
      memory.set_cpu_mapped(payload<uint64_t>(next), next.value);
      break;
   case record_residency:
      memory.set_resident(payload<uint64_t>(next), next.value);
      break;
   case record_pages:
      if (const auto [address, size] = payload<page_range>(next); pages)
         dropped += !pages->update(address, size, drvtrace_heap(next.value));
      break;
   case record_mark:
      active = true;
      if (past)
         past->add(rmv::blank<rmv::misc>().set(rmv::misc::kind, next.value));
      break;
   case record_snapshot:
      active = true;
      if (past)
         past->add_snapshot(std::string(next.value ? text_of(next) : "Snapshot"));
      break;
   case record_failure:
      active = true;
      failed_size = payload<uint64_t>(next);
      break;
   case record_trigger:
      triggered[payload<uint64_t>(next)] = cut_for(drvtrace_reason(next.value));
      break;
   }
}

// With many resources alive, each record would wait for its own cache miss. Here they overlap.
void
model::warm_up(std::string_view records) const
{
   while (objects.outgrows_cache() && !records.empty()) {
      const auto &next = *reinterpret_cast<const record *>(records.data());
      if (next.kind == record_create || next.kind == record_destroy)
         objects.prefetch(payload<uint64_t>(next)); // both start with the handle
      records.remove_prefix(next.size);
   }
}

uint64_t
model::read(record_queue &queue)
{
   const auto set_time = [&](uint64_t ns) {
      time_ns = ns;
      if (past)
         past->set_time(ns);
   };
   const auto reached = queue.read(
      batch_size, set_time, [&](std::string_view records) { warm_up(records); },
      [&](const record &next) {
         events++;
         try {
            if (past && past->full()) [[unlikely]]
               fold();
            apply(next);
         } catch (const std::bad_alloc &) {
            dropped++;
         }
      });
   set_time(reached.ns);
   return reached.ticks;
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
