// What `drvtrace report` and `drvtrace diff` say about an .rmv file.
#include "tools/rmv/replay.hpp"

#include <fmt/format.h>
#include <span>

namespace drvtrace::tools {
namespace {

struct listed_resource {
   const rmv_resource *about;
   const rmv_allocation *memory;
   uint8_t type;
   bool aliased = false;

   std::string_view name() const
   {
      return about->name ? std::string_view(about->name->first).substr(1) : "";
   }
   std::string_view state() const
   {
      return memory ? "bound" : about->allocation_serial ? "orphaned" : "unbound";
   }
};

struct tally {
   uint64_t count = 0, bytes = 0;

   void add(uint64_t size) { *this = {count + 1, bytes + size}; }
};

cell
or_null(std::string_view text)
{
   return text.empty() ? cell() : cell(text);
}

void
sort_by(table &list, size_t column)
{
   std::ranges::stable_sort(list.rows, std::greater(),
                            [&](const auto &row) { return std::get<uint64_t>(row[column]); });
}

class analysis {
public:
   analysis(source &input, report &result)
      : container(read_rmv_container(input)), state(input.file, container), result(result)
   {
   }

   void run();

private:
   table &add_table(table list) { return result.tables.emplace_back(std::move(list)); }
   cell to_ns(uint64_t ticks) const;
   uint64_t find_unused(uint64_t address, const rmv_allocation &memory,
                        std::span<listed_resource *> inside) const;
   table list_allocations();
   void report_heaps();
   void report_names();
   void report_type_peaks();
   void report_resources();
   void report_snapshots();

   const rmv_container container;
   rmv_replay state;
   report &result;
   std::vector<listed_resource> resources;
   uint64_t unused = 0;
};

// Since the first token.
cell
analysis::to_ns(uint64_t ticks) const
{
   const double ns =
      double(ticks - std::min(ticks, state.first_ticks)) * 1e9 / std::max(state.hertz, 1u);
   return state.hertz && ns < 1e19 ? cell(uint64_t(ns)) : cell();
}

// Also marks the resources that share bytes. A heap covers its allocation, and so does not count.
uint64_t
analysis::find_unused(uint64_t address, const rmv_allocation &memory,
                      std::span<listed_resource *> inside) const
{
   if (inside.size() == 1 && inside[0]->type == DRVTRACE_RESOURCE_HEAP &&
       !state.marks_implicit_heaps)
      inside[0]->type = DRVTRACE_RESOURCE_BUFFER; // as the viewer shows it

   std::ranges::sort(inside, {}, [](const listed_resource *each) { return each->about->address; });
   uint64_t used = 0, reached = address;
   listed_resource *furthest = nullptr;
   for (listed_resource *each : inside) {
      if (each->type == DRVTRACE_RESOURCE_HEAP || !each->about->size)
         continue;
      const uint64_t first = each->about->address;
      const uint64_t end = std::min(first + each->about->size, address + memory.size);
      if (furthest && first < reached)
         each->aliased = furthest->aliased = true;
      if (end > reached) {
         used += end - std::max(first, reached);
         reached = end;
         furthest = each;
      }
   }
   return memory.size - used;
}

table
analysis::list_allocations()
{
   table list = {"allocations",
                 "Allocations with the most unused bytes",
                 {{"name"},
                  {"address", unit::hex},
                  {"heap"},
                  {"owner"},
                  {"size", unit::bytes},
                  {"resources"},
                  {"unused", unit::bytes, style::bar},
                  {"imported", unit::none, style::hidden},
                  {"cpu_mapped", unit::none, style::hidden},
                  {"resident", unit::none, style::hidden}},
                 5};
   std::unordered_map<const rmv_allocation *, std::vector<listed_resource *>> contents;
   for (listed_resource &each : resources)
      contents[each.memory].push_back(&each);

   for (const auto &[address, memory] : state.allocations) {
      std::vector<listed_resource *> &inside = contents[&memory];
      const uint64_t spare = find_unused(address, memory, inside);
      // It goes by its heap's name, or else by that of its only other resource.
      std::string_view name;
      const auto is_heap = [](const listed_resource *each) {
         return each->type == DRVTRACE_RESOURCE_HEAP;
      };
      const auto heap = std::ranges::find_if(inside, is_heap);
      if (heap != inside.end())
         name = (*heap)->name();
      if (name.empty() && inside.size() - (heap != inside.end()) == 1) {
         const auto other = std::ranges::find_if_not(inside, is_heap);
         name =
            other != inside.end() && (*other)->about->address == address ? (*other)->name() : "";
      }

      unused += spare;
      list.rows.push_back({or_null(name), address, rmv::heap_names[memory.heap],
                           memory.internal ? "driver" : "application", memory.size, inside.size(),
                           spare, memory.imported, memory.cpu_mapped, memory.resident});
   }
   sort_by(list, 6);
   return list;
}

void
analysis::report_heaps()
{
   table &list = add_table({"heaps",
                            "Heaps",
                            {{"name"},
                             {"size", unit::bytes},
                             {"peak", unit::bytes, style::bar},
                             {"peak_at_ns", unit::ns},
                             {"final", unit::bytes}}});
   for (size_t heap = 0; heap < state.heaps.size(); heap++) {
      const usage &used = state.heaps[heap];
      const std::string_view name = rmv::heap_names[heap];
      const bool is_real = heap != DRVTRACE_HEAP_NONE;
      if (!is_real && !used.peak)
         continue;
      list.rows.push_back({name, is_real ? cell(container.heap_sizes[heap]) : cell(), used.peak,
                           used.peak ? to_ns(used.peak_ticks) : cell(), used.bytes});
      if (is_real && used.peak) {
         result.measures.push_back(
            {"heap", fmt::format("{} heap, peak", name), "", double(used.peak)});
         result.measures.push_back(
            {"heap", fmt::format("{} heap, final", name), "", double(used.bytes)});
      }
   }
}

// A program that cleans up has nothing alive at the end of a whole run, so names go by their peak.
void
analysis::report_names()
{
   table &list = add_table(
      {"names",
       "Named resources, by peak size",
       {{"name"}, {"type"}, {"peak", unit::bytes, style::bar}, {"final", unit::bytes}, {"alive"}}});
   const std::map<std::string_view, name_group> ordered(state.names.begin(), state.names.end());
   for (const auto &[key, group] : ordered) {
      const std::string_view type = rmv::resource_kinds[uint8_t(key[0])].name;
      list.rows.push_back({key.substr(1), type, group.used.peak, group.used.bytes, group.count});
      result.measures.push_back(
         {std::string(type), std::string(key.substr(1)), "", double(group.used.peak)});
   }
   sort_by(list, 2);

   if (!list.rows.empty()) {
      std::string line = "largest:";
      for (size_t i = 0; i < std::min<size_t>(list.rows.size(), 3); i++) {
         line += fmt::format("{} {} {}", i ? "," : "",
                             std::get<std::string>(list.rows[i][0]).substr(0, 30),
                             show(list.rows[i][2], unit::bytes));
      }
      result.summary.push_back(line);
   }
}

// The same for programs that name nothing.
void
analysis::report_type_peaks()
{
   table &list = add_table({"type_peaks",
                            "Types, by peak size",
                            {{"type"}, {"peak", unit::bytes, style::bar}, {"peak_at_ns", unit::ns}},
                            5});
   for (size_t type = 0; type < state.types.size(); type++) {
      const usage &used = state.types[type];
      if (used.peak)
         list.rows.push_back({rmv::resource_kinds[type].name, used.peak, to_ns(used.peak_ticks)});
   }
   sort_by(list, 1);
}

void
analysis::report_resources()
{
   table &list = add_table({"resources",
                            "Largest resources alive at the end",
                            {{"name"},
                             {"type"},
                             {"size", unit::bytes, style::bar},
                             {"heap"},
                             {"state"},
                             {"aliased"},
                             {"address", unit::hex, style::hidden}}});
   std::map<std::string_view, tally> by_type, unnamed, by_state;
   for (const listed_resource &each : resources) {
      const std::string_view type = rmv::resource_kinds[each.type].name;
      const uint64_t size = each.about->size;
      list.rows.push_back({or_null(each.name()), type, size,
                           each.memory ? cell(rmv::heap_names[each.memory->heap]) : cell(),
                           each.state(), each.aliased, each.about->address});
      by_type[type].add(size);
      if (each.name().empty())
         unnamed[type].add(size);
      if (!each.memory || each.aliased)
         by_state[each.aliased ? "aliased" : each.state()].add(size);
   }
   sort_by(list, 2);
   for (const auto &[type, total] : unnamed)
      result.measures.push_back(
         {std::string(type), fmt::format("unnamed {}", type), "", double(total.bytes)});

   const auto add_totals = [&](table totals, const std::map<std::string_view, tally> &tallies) {
      for (const auto &[name, total] : tallies)
         totals.rows.push_back({name, total.count, total.bytes});
      sort_by(totals, 2);
      add_table(std::move(totals));
   };
   add_totals(
      {"types", "Alive at the end", {{"type"}, {"count"}, {"size", unit::bytes, style::bar}}, 18},
      by_type);
   add_totals(
      {"states", "Unbound, orphaned or aliased", {{"state"}, {"count"}, {"size", unit::bytes}}},
      by_state);
}

void
analysis::report_snapshots()
{
   table &list = add_table({"snapshots", "Snapshots", {{"name"}, {"at_ns", unit::ns}}, 5});
   for (const auto &[name, ticks] : container.snapshots) {
      list.rows.push_back({name, to_ns(ticks)});
      if (name == rmv::history_start_name)
         result.warnings.emplace_back(
            "the history starts in mid-run, so earlier peaks are not counted");
   }
}

void
analysis::run()
{
   for (const rmv_resource *each : state.live_resources())
      resources.push_back({each, state.allocation_of(*each), each->type});
   table allocations = list_allocations();

   result.facts = {{"device", or_null(container.device)},
                   {"duration_ns", to_ns(state.last_ticks), unit::ns},
                   {"tokens", state.tokens},
                   {"submits", state.submits},
                   {"presents", state.presents},
                   {"peak", state.total.peak, unit::bytes},
                   {"final", state.total.bytes, unit::bytes},
                   {"unused", unused, unit::bytes},
                   {"allocation_count", state.allocations.size()},
                   {"resource_count", resources.size()}};
   result.summary.push_back(
      fmt::format("memory: peak {}; at the end {} in {} allocations and {} resources",
                  show(state.total.peak, unit::bytes), show(state.total.bytes, unit::bytes),
                  state.allocations.size(), resources.size()));
   result.measure_unit = unit::bytes;
   report_heaps();
   report_names();
   report_type_peaks();
   report_resources();
   add_table(std::move(allocations));
   report_snapshots();
}

const format rmv_format("rmv", is_rmv,
                        [](source &input, report &result) { analysis(input, result).run(); });

} // namespace
} // namespace drvtrace::tools
