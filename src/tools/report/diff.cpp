#include "tools/report/diff.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <map>

namespace drvtrace::tools {
namespace {

struct change {
   const measure *about = nullptr;
   std::optional<double> before, after;
   double variance = 0;

   double delta() const { return after.value_or(0) - before.value_or(0); }
   double noise() const { return std::sqrt(variance); }
   bool in_both() const { return before && after; }
   bool is_real() const { return !in_both() || std::abs(delta()) > noise(); }
   bool exceeds(double threshold) const
   {
      return in_both() && is_real() && delta() > threshold * *before;
   }
};

std::string_view
path_of(const measure &measure)
{
   return measure.path.empty() ? measure.name : measure.path;
}

std::vector<change>
match(const report &before, const report &after)
{
   std::map<std::pair<std::string_view, std::string_view>, change> by_name;
   const auto add = [&](const report &report, std::optional<double> change::*side) {
      for (const measure &measure : report.measures) {
         change &entry = by_name[{measure.kind, path_of(measure)}];
         entry.about = &measure;
         entry.*side = (entry.*side).value_or(0) + measure.value;
         entry.variance += measure.noise * measure.noise;
      }
   };
   add(before, &change::before);
   add(after, &change::after);

   std::vector<change> changes;
   changes.reserve(by_name.size());
   for (const auto &[key, entry] : by_name)
      changes.push_back(entry);
   std::ranges::stable_sort(changes, std::greater(), [](const change &entry) {
      return std::pair(entry.is_real(), std::abs(entry.delta()));
   });
   return changes;
}

std::string_view
status_of(const change &entry, unit unit)
{
   if (!entry.in_both())
      return entry.after ? "added" : "removed";
   if (!entry.is_real())
      return entry.delta() == 0 ? "same" : "within noise";
   if (unit == unit::ns)
      return entry.delta() > 0 ? "slower" : "faster";
   return entry.delta() > 0 ? "larger" : "smaller";
}

cell
rounded(std::optional<double> value)
{
   return value ? cell(int64_t(std::round(std::clamp(*value, -9e18, 9e18)))) : cell();
}

std::vector<cell>
row_of(const change &entry, unit unit)
{
   const std::string_view path = path_of(*entry.about);
   return {entry.about->name,
           path,
           entry.about->kind,
           rounded(entry.before),
           rounded(entry.after),
           rounded(entry.delta()),
           entry.in_both() && *entry.before > 0 ? cell(entry.delta() / *entry.before) : cell(),
           rounded(entry.noise()),
           status_of(entry, unit),
           entry.about->parent};
}

void
check_comparable(const report &before, const report &after)
{
   if (before.format != after.format) {
      throw input_error(fmt::format("cannot compare '{}', which is .{}, with '{}', which is .{}; "
                                    "name two timelines or two memory traces",
                                    before.path, before.format, after.path, after.format));
   }
   if (before.measure_unit == unit::none) {
      throw input_error(fmt::format(
         "cannot compare .{} files; name two timelines or two memory traces", before.format));
   }
   // Passing for want of evidence would hide a broken capture from CI.
   for (const report *side : {&before, &after}) {
      if (side->measures.empty()) {
         throw input_error(fmt::format(
            "'{}' holds nothing to compare; capture while the program uses the GPU", side->path));
      }
   }
}

} // namespace

comparison
compare(const report &before, const report &after, double threshold)
{
   check_comparable(before, after);
   const unit unit = before.measure_unit;
   report result = {.format = before.format, .cut = before.cut || after.cut};
   for (const report *side : {&before, &after}) {
      for (const std::string &warning : side->warnings)
         result.warnings.push_back(fmt::format("{}: {}", side == &before ? "old" : "new", warning));
   }

   const std::vector<change> changes = match(before, after);
   const auto shown_if = [&](auto test) {
      return std::ranges::any_of(changes, test) ? style::plain : style::hidden;
   };
   const std::vector<column> columns = {
      {"name"},
      {"path", unit::none, style::hidden},
      {"kind", unit::none,
       shown_if([&](const change &entry) { return entry.about->kind != changes[0].about->kind; })},
      {"old", unit},
      {"new", unit},
      {"delta", unit, style::bar},
      {"change", unit::change},
      {"noise", unit, style::hidden},
      {"status"},
      {"inside", unit::none,
       shown_if([](const change &entry) { return !entry.about->parent.empty(); })}};
   table all = {"changes", unit == unit::ns ? "Changes in median time" : "Changes in size", columns,
                20};
   table regressions = {"regressions", fmt::format("Regressions above {:g}%", 100 * threshold),
                        columns, threshold > 0 ? 20u : 0u};
   for (const change &entry : changes) {
      all.rows.push_back(row_of(entry, unit));
      if (entry.exceeds(threshold))
         regressions.rows.push_back(all.rows.back());
   }

   const size_t count = regressions.rows.size();
   result.facts = {{"old", before.path}, {"new", after.path}, {"regression_count", count}};
   result.tables.push_back(std::move(all));
   result.tables.push_back(std::move(regressions));
   return {std::move(result), count};
}

} // namespace drvtrace::tools
