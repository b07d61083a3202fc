#include "common/timeline/tracy_sink.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <csignal>
#include <dlfcn.h>
#include <fmt/format.h>

namespace drvtrace {
namespace {

constexpr uint64_t backlog_ns = ns_per_hour;
constexpr uint64_t sync_interval_ns = ns_per_s;

void *
open_module(const std::string &folder)
{
   // The client starts its threads as it loads, and they must not take the application's signals.
   sigset_t all, previous;
   sigfillset(&all);
   const std::string path = folder + "libdrvtrace-tracy.so";
   pthread_sigmask(SIG_BLOCK, &all, &previous);
   void *const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
   pthread_sigmask(SIG_SETMASK, &previous, nullptr);
   return handle;
}

const tracy_module &
load_module()
{
   if (is_privileged())
      throw std::runtime_error("not streaming to Tracy from a set-uid process; run it as yourself");
   Dl_info self = {};
   dladdr(reinterpret_cast<void *>(&load_module), &self);
   const std::string path = self.dli_fname ? self.dli_fname : "";
   const std::string here = path.substr(0, path.rfind('/') + 1);

   // Beside us, beside the layer in a build tree, on the library path, or where it was installed.
   void *handle = nullptr;
   std::string cause;
   for (const std::string &folder : {here, here + "../common/timeline/tracy/", std::string(),
                                     std::string(TRACY_MODULE_DIR "/")}) {
      if (handle || (!folder.empty() && !folder.starts_with('/')))
         continue;
      handle = open_module(folder);
      if (!handle && (cause.empty() || cause.find("libdrvtrace-tracy") != cause.npos))
         cause = dlerror();
   }
   const void *module = handle ? dlsym(handle, tracy_module_symbol) : nullptr;
   if (!module) {
      throw std::runtime_error(fmt::format(
         "not streaming to Tracy ({}); build drvtrace with -Dtracy=enabled, and install it",
         handle ? "the module is of another version" : cause));
   }
   return *static_cast<const tracy_module *>(module);
}

} // namespace

tracy_sink::tracy_sink(const timeline_info &info, inbox &records, size_t history_bytes)
   : info(info), records(records), module(load_module()), start_ns(now_ns()),
     backlog(backlog_ns, history_bytes)
{
   records.listen(*this);
}

tracy_sink::~tracy_sink()
{
   guarded([&] { return records.deliver(); });
   records.remove(*this);
}

void
tracy_sink::before_delivery()
{
   const bool was_connected = std::exchange(connected, module.connected());
   if (connected && !was_connected) {
      backlog.replay(*this, now_ns());
      backlog.clear();
   }
}

void
tracy_sink::end_frame()
{
   if (module.connected())
      module.end_frame();
}

void
tracy_sink::add(const event &record)
{
   if (record.kind != event_kind::dropped && record.kind != event_kind::note)
      return;
   if (!connected)
      backlog.add(record);
   else if (record.kind == event_kind::dropped)
      module.message(fmt::format("{} dropped: {}", record.value, record.name));
   else
      module.message(record.name);
}

void
tracy_sink::add(const batch &batch)
{
   if (!connected) {
      backlog.add(batch);
      return;
   }
   send_zones(batch, true);
   send_zones(batch, false);

   std::map<std::string_view, uint64_t> untimed;
   for (const span &span : batch.spans) {
      if (span.state == span_state::untimed)
         untimed[batch.view(span.end_args)]++;
   }
   for (const auto &[reason, count] : untimed)
      module.message(fmt::format("{} untimed on {}: {}", count, batch.queue->name, reason));
   if (!batch.finished)
      module.message(
         fmt::format("submission {} on {} never finished", batch.id, batch.queue->name));
}

// Tracy wants each context's zones in order, so those that began in an earlier submission, and are
// only now complete, have a context of their own.
tracy_sink::context &
tracy_sink::context_of(const queue_track &queue, bool carried)
{
   const auto [entry, added] = contexts.try_emplace({queue.index, carried});
   if (added) {
      const std::string name =
         fmt::format("{}{}{}{}", info.device_name, info.device_name.empty() ? "" : ": ", queue.name,
                     carried ? " (across submissions)" : "");
      entry->second = {module.add_context(name, now_ns()), now_ns()};
      if (entry->second.id < 0)
         log_error_once("leaving queues out of Tracy, which shows 255; trace fewer devices");
   }
   return entry->second;
}

// Tracy takes a step back of two seconds for a wrap, unless the clocks are matched anew. It also
// takes a time before its own start for none.
uint64_t
tracy_sink::sendable(context &target, uint64_t time_ns)
{
   time_ns = std::max(time_ns, start_ns);
   if (time_ns + ns_per_s < std::exchange(target.last_time_ns, time_ns))
      module.sync_clock(target.id, now_ns());
   return time_ns;
}

void
tracy_sink::send_zones(const batch &batch, bool carried)
{
   std::vector<const span *> zones;
   for (const span &span : batch.spans) {
      if (span.state == span_state::timed && span.carried == carried)
         zones.push_back(&span);
   }
   if (zones.empty())
      return;
   context &target = context_of(*batch.queue, carried);
   if (target.id < 0)
      return;
   // Tracy's clock drifts from ours.
   if (now_ns() > target.synced_ns + sync_interval_ns)
      module.sync_clock(target.id, target.synced_ns = now_ns());

   std::ranges::stable_sort(zones,
                            [](const span *a, const span *b) { return outer_first(*a, *b); });
   std::vector<uint64_t> ends;
   ends.reserve(zones.size());
   const auto end_zones_that = [&](auto are_over) {
      for (; !ends.empty() && are_over(ends.back()); ends.pop_back())
         module.end_zone(target.id, sendable(target, ends.back()));
   };
   for (const span *zone : zones) {
      end_zones_that(
         [&](uint64_t end_ns) { return end_ns < zone->end_ns || end_ns <= zone->begin_ns; });
      const auto text = [&](text_range range) { return range.size ? batch.view(range) : ""; };
      module.begin_zone(
         target.id, sendable(target, zone->begin_ns),
         {text(zone->name), text(zone->file), text(zone->function), zone->line, zone->color});
      ends.push_back(zone->end_ns);
   }
   end_zones_that([](uint64_t) { return true; });
}

} // namespace drvtrace
