#include "tools/report/report.hpp"

#include "tools/rgp/reader.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace drvtrace::tools {
namespace {

using rgp::legacy::queue_event;

// Nothing if the GPU wrote no times, or impossible ones.
std::optional<uint64_t>
gpu_ns(const rgp_contents &contents, uint64_t from_ticks, uint64_t to_ticks)
{
   if (!contents.chip || !contents.chip->timestamp_hz || !from_ticks || to_ticks < from_ticks)
      return {};
   const double ns = double(to_ticks - from_ticks) * 1e9 / double(contents.chip->timestamp_hz);
   return ns < 1e18 ? std::optional(uint64_t(ns)) : std::nullopt;
}

cell
or_null(std::optional<uint64_t> value)
{
   return value ? cell(*value) : cell();
}

void
add_chip(const rgp_contents &contents, report &out)
{
   out.facts.push_back({"version", contents.version});
   if (!contents.api.empty())
      out.facts.push_back({"api", contents.api});
   if (const auto &chip = contents.chip) {
      out.facts.insert(out.facts.end(),
                       {
                          {"chip", field_text(chip->memory.gpu_name)},
                          {"gfx_level", chip->gfx_level},
                          {"device_id", chip->core.device_id, unit::hex},
                          {"shader_engine_count", chip->core.shader_engines},
                          {"compute_units_per_engine", chip->core.compute_units_per_engine},
                          {"shader_clock_mhz", chip->shader_hz / 1'000'000},
                          {"vram", chip->memory.vram_size, unit::bytes},
                       });
   }
   out.facts.push_back({"code_objects", contents.code_objects});
   out.facts.push_back({"code_size", contents.code_size, unit::bytes});
}

uint64_t
add_engines(const rgp_contents &contents, report &out)
{
   table &engines = out.tables.emplace_back(
      table{"shader_engines",
            "Shader engines",
            {{"shader_engine"}, {"traced_unit"}, {"bytes", unit::bytes, style::bar}},
            32});
   uint64_t total = 0;
   for (const auto &[index, unit, size] : contents.engines) {
      engines.rows.push_back({index, unit, size});
      total += size;
   }
   out.facts.push_back({"trace_size", total, unit::bytes});
   if (!total && !contents.engines.empty())
      out.warnings.emplace_back(
         "the trace holds no tokens, so the GPU ran nothing while it was on");
   return total;
}

void
add_pipelines(const rgp_contents &contents, report &out)
{
   std::map<std::pair<uint64_t, uint64_t>, uint64_t> addresses;
   for (const rgp::legacy::loader_event &event : contents.loader_events) {
      if (event.type == rgp::load)
         addresses[{event.hash.low, event.hash.high}] = event.base_address;
   }
   table &pipelines = out.tables.emplace_back(
      table{"pipelines", "Pipelines", {{"hash", unit::hex}, {"address", unit::hex}, {"name"}}});
   for (const rgp::legacy::pso_correlation &pipeline : contents.pipelines) {
      const auto found = addresses.find({pipeline.hash.low, pipeline.hash.high});
      pipelines.rows.push_back({pipeline.api_hash,
                                found == addresses.end() ? cell() : found->second,
                                field_text(pipeline.name)});
   }
}

void
add_queues(const rgp_contents &contents, report &out)
{
   constexpr const char *queue_types[] = {"unknown", "graphics", "compute", "dma"};
   constexpr const char *event_types[] = {"submit", "signal", "wait", "present", "unknown"};

   uint64_t first_cpu_ns = UINT64_MAX, first_ticks = UINT64_MAX;
   for (const queue_event &event : contents.events) {
      first_cpu_ns = std::min(first_cpu_ns, event.cpu_ns);
      first_ticks = std::min(first_ticks, event.gpu_ticks[0] ? event.gpu_ticks[0] : UINT64_MAX);
   }

   table &queues = out.tables.emplace_back(table{
      "queues",
      "Queues",
      {{"queue"}, {"type"}, {"id", unit::hex}, {"events"}, {"gpu_ns", unit::ns, style::bar}}});
   table &events = out.tables.emplace_back(table{"queue_events",
                                                 "Queue events",
                                                 {{"type"},
                                                  {"queue"},
                                                  {"frame"},
                                                  {"api_id", unit::hex, style::hidden},
                                                  {"cpu_start_ns", unit::ns},
                                                  {"gpu_start_ns", unit::ns},
                                                  {"gpu_ns", unit::ns, style::bar}}});

   struct total {
      uint64_t events = 0;
      std::optional<uint64_t> ns;
   };
   std::vector<total> totals(contents.queues.size());
   for (const queue_event &event : contents.events) {
      const bool known_queue = event.queue_index < totals.size();
      const auto duration = gpu_ns(contents, event.gpu_ticks[0], event.gpu_ticks[1]);
      events.rows.push_back(
         {event_types[std::min(event.type, 4u)], known_queue ? event.queue_index : cell(),
          event.frame, event.api_id, event.cpu_ns - first_cpu_ns,
          or_null(gpu_ns(contents, first_ticks, event.gpu_ticks[0])), or_null(duration)});
      if (!known_queue)
         continue;
      total &sum = totals[event.queue_index];
      sum.events++;
      if (duration)
         sum.ns = sum.ns.value_or(0) + *duration;
   }
   for (size_t i = 0; i < totals.size(); i++) {
      const rgp::legacy::queue_info &queue = contents.queues[i];
      queues.rows.push_back(
         {i, queue_types[queue.queue_type < std::size(queue_types) ? queue.queue_type : 0],
          queue.id, totals[i].events, or_null(totals[i].ns)});
   }
}

void
read_rgp(source &input, report &out)
{
   const rgp_contents contents =
      input.chunks ? read_rdf_rgp(input.file, *input.chunks) : read_legacy_rgp(input.file);
   out.warnings = contents.errors;
   add_chip(contents, out);
   const uint64_t trace_size = add_engines(contents, out);
   add_pipelines(contents, out);
   add_queues(contents, out);

   table &chunks = out.tables.emplace_back(
      table{"chunks", "Chunks", {{"name"}, {"version"}, {"offset"}, {"size", unit::bytes}}, 24});
   for (const auto &[name, version, offset, size] : contents.chunks)
      chunks.rows.push_back({name, version, offset, size});

   out.summary.push_back(
      fmt::format("{}: {} of thread trace; shader engines: {}, pipelines: {}, queue events: {}",
                  contents.chip ? field_text(contents.chip->memory.gpu_name) : "unknown chip",
                  show(trace_size, unit::bytes), contents.engines.size(), contents.pipelines.size(),
                  contents.events.size()));
}

bool
recognise_rgp(const source &input)
{
   if (input.chunks)
      return !input.has_chunk("RmtData") && !input.has_chunk("GpuMemSegment");
   return input.head.starts_with(bytes_of(rgp::legacy::magic));
}

const format rgp_format("rgp", recognise_rgp, read_rgp);

} // namespace
} // namespace drvtrace::tools
