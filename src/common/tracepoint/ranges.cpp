#include "common/tracepoint/ranges.hpp"

#include "util/log.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace drvtrace::tracepoint {
namespace {

constexpr size_t max_depth = 64;
constexpr size_t max_ranges = 1 << 16;

std::string
duration(double ns)
{
   for (const char *unit : {"ns", "us", "ms"}) {
      if (ns < 1000)
         return fmt::format("{:.2f}{}", ns, unit);
      ns /= 1000;
   }
   return fmt::format("{:.2f}s", ns);
}

// The tracepoint's name, and the arguments that have a fuzzy_hash.
void
append_label(text_buffer &label, const event &event)
{
   label.append(event.tp.name);
   if (!event.tp.fields)
      return;
   const auto append = [&](field_list fields, const u_trace_value *values) {
      for (const u_trace_field &field : fields) {
         const size_t before = label.size();
         for (const std::string_view part : {std::string_view(" "), {field.name}, {"="}})
            label.append(part);
         values = append_value(label, field, values, escaping::text);
         if (!field.splits_ranges)
            label.truncate(before);
      }
   };
   with_fields(event.tp.fields, event.payload, event.indirect, U_TRACE_BACKEND_PRINT, append);
}

} // namespace

range_stats::range *
range_stats::find_child(range &parent, const event &event)
{
   text_buffer label;
   append_label(label, event);
   if (const auto found = parent.children.find(label.view()); found != parent.children.end())
      return &found->second;
   if (range_count == max_ranges || open.size() == max_depth)
      return nullptr;
   range_count++;
   return &parent.children[std::string(label.view())];
}

void
range_stats::add(const event &event)
{
   if (event.tp.type == u_tracepoint_type_begin_range) {
      range &parent = open.empty() ? root : *open.back().totals;
      if (range *child = untracked_depth ? nullptr : find_child(parent, event)) {
         open.push_back({child, event.time_ns});
      } else {
         untracked_depth++;
         untracked++;
      }
   } else if (event.tp.type == u_tracepoint_type_end_range) {
      if (untracked_depth) {
         untracked_depth--;
      } else if (!open.empty()) {
         const auto [totals, begin_ns] = open.back();
         totals->total_ns += std::max(event.time_ns, begin_ns) - begin_ns;
         totals->count++;
         open.pop_back();
      }
   }
}

void
range_stats::print(std::string &text, const range &parent, size_t depth) const
{
   std::vector<const decltype(parent.children)::value_type *> longest_first;
   for (const auto &child : parent.children)
      longest_first.push_back(&child);
   std::stable_sort(longest_first.begin(), longest_first.end(),
                    [](auto *a, auto *b) { return a->second.total_ns > b->second.total_ns; });

   for (const auto *child : longest_first) {
      const auto &[label, totals] = *child;
      const double total = totals.total_ns;
      text +=
         fmt::format("{:{}}{} (avg/frame={} avg={} count={} total={})\n", "", 3 * depth, label,
                     duration(total / frames), duration(totals.count ? total / totals.count : 0),
                     totals.count, duration(total));
      print(text, totals, depth + 1);
   }
}

void
range_stats::end_frame()
{
   frames++;
   std::string text = "TRACEPOINT RANGE STATS:\n";
   print(text, root, 0);
   if (untracked) {
      text += fmt::format("{} ranges are left out: the limits are {} deep and {} kinds\n",
                          untracked, max_depth, max_ranges);
   }
   write_quietly(STDERR_FILENO, text);
}

} // namespace drvtrace::tracepoint
