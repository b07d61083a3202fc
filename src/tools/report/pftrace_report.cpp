// The figures of a timeline: frames, queues, spans by name and nesting, idle time and gaps.
#include "common/timeline/records.hpp"
#include "tools/report/pftrace_reader.hpp"
#include "tools/report/render.hpp"
#include "util/settings.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <numeric>
#include <unordered_map>

namespace drvtrace::tools {
namespace {

constexpr size_t max_depth = 64; // deeper spans count as siblings
constexpr uint64_t max_path_bytes = 1 << 30;
constexpr size_t idle_gaps_kept = 20;
constexpr size_t spans_in_text = 20;
// A change below this says more about the timestamps than about the work.
constexpr double least_noise_ns = 500;
// So few samples tell nothing of their own spread. They must move by a share of all the GPU's time.
constexpr size_t few_samples = 4;
constexpr double few_samples_noise_share = 0.001;

// The smallest value that `share` of the values do not exceed. Reorders them.
uint64_t
percentile(std::vector<uint64_t> &values, double share)
{
   const auto nth = values.begin() + (size_t(std::ceil(share * values.size() - 1e-9)) - 1);
   std::nth_element(values.begin(), nth, values.end());
   return *nth;
}

// All the spans of one name within one parent.
struct span_group {
   uint32_t name = 0;
   uint32_t parent = 0;
   uint64_t total_ns = 0;
   uint64_t self_ns = 0;
   std::vector<uint64_t> durations;
   std::vector<uint32_t> children;
};

struct idle_gap {
   uint64_t duration_ns;
   uint64_t begin_ns;
   const queue_spans *queue;
   uint32_t after;
   uint32_t before;
};

class analysis {
public:
   analysis(timeline_contents contents, report &result)
      : contents(std::move(contents)), result(result)
   {
   }
   void run();

private:
   uint32_t group_of(uint32_t parent, uint32_t name);
   void nest(const queue_spans &queue);
   uint64_t measure_busy(const queue_spans &queue);
   void report_frames(const std::vector<frame> &frames);
   void report_queues();
   void report_group(table &spans, uint32_t index, const std::string &path, size_t depth);
   void report_spans();
   void report_idle_gaps();
   void report_remarks();

   timeline_contents contents;
   report &result;
   uint64_t begin_ns = UINT64_MAX, end_ns = 0;
   std::vector<span_group> groups{1}; // the first is the root
   std::unordered_map<uint64_t, uint32_t> group_indices;
   std::vector<uint32_t> latest_groups = std::vector<uint32_t>(contents.names.size()); // by name
   std::vector<idle_gap> idle_gaps;
   uint64_t path_bytes = 0;
   double all_busy_ns = 0;
};

uint32_t
analysis::group_of(uint32_t parent, uint32_t name)
{
   // Most names have one parent, and this spares them the map's cache misses.
   uint32_t &latest = latest_groups[name];
   if (latest && groups[latest].parent == parent)
      return latest;
   const auto [entry, added] =
      group_indices.try_emplace(uint64_t(parent) << 32 | name, groups.size());
   if (added) {
      groups[parent].children.push_back(entry->second);
      groups.push_back({name, parent});
   }
   return latest = entry->second;
}

// The file has no parent links, so a span's parent is the innermost one that contains it.
void
analysis::nest(const queue_spans &queue)
{
   struct open_span {
      uint64_t end_ns;
      uint64_t covered_until_ns; // by its children, which may overlap each other
      uint32_t group;
   };
   std::vector<open_span> stack = {{UINT64_MAX, UINT64_MAX, 0}};
   for (const gpu_span &span : queue.spans) {
      // An empty span on the boundary more likely follows its neighbour than ends it.
      if (stack.size() > 2 && stack.back().end_ns == span.begin_ns)
         stack.pop_back();
      while (stack.back().end_ns < span.end_ns || stack.size() > max_depth)
         stack.pop_back();
      open_span &parent = stack.back();
      if (span.end_ns > parent.covered_until_ns) {
         groups[parent.group].self_ns -=
            span.end_ns - std::max(span.begin_ns, parent.covered_until_ns);
         parent.covered_until_ns = span.end_ns;
      }

      const uint32_t index = group_of(parent.group, span.name);
      span_group &group = groups[index];
      group.durations.push_back(span.end_ns - span.begin_ns);
      group.total_ns += group.durations.back();
      group.self_ns += group.durations.back();
      stack.push_back({span.end_ns, span.begin_ns, index});
   }
}

// Also collects the longest gaps.
uint64_t
analysis::measure_busy(const queue_spans &queue)
{
   uint64_t busy_ns = 0;
   const gpu_span *last = nullptr; // to end
   for (const gpu_span &span : queue.spans) {
      if (last && span.end_ns <= last->end_ns)
         continue;
      busy_ns += span.end_ns - std::max(span.begin_ns, last ? last->end_ns : 0);
      const uint64_t idle_ns =
         last && span.begin_ns > last->end_ns ? span.begin_ns - last->end_ns : 0;
      if (idle_ns > (idle_gaps.size() < idle_gaps_kept ? 0 : idle_gaps.back().duration_ns)) {
         idle_gaps.insert(
            std::ranges::upper_bound(idle_gaps, idle_ns, std::greater(), &idle_gap::duration_ns),
            {idle_ns, last->end_ns, &queue, last->name, span.name});
         idle_gaps.resize(std::min(idle_gaps.size(), idle_gaps_kept));
      }
      last = &span;
   }
   return busy_ns;
}

void
analysis::report_frames(const std::vector<frame> &frames)
{
   std::vector<uint64_t> durations;
   table &list = result.tables.emplace_back(
      table{"frames", "Frames", {{"frame"}, {"at_ns", unit::ns}, {"duration_ns", unit::ns}}, 0});
   for (const frame &frame : frames) {
      durations.push_back(frame.end_ns - frame.begin_ns);
      list.rows.push_back({frame.number, frame.begin_ns - begin_ns, durations.back()});
   }
   cell median, p99, worst, worst_frame;
   if (!frames.empty()) {
      worst_frame = frames[std::ranges::max_element(durations) - durations.begin()].number;
      median = percentile(durations, 0.5);
      p99 = percentile(durations, 0.99);
      worst = percentile(durations, 1);
      result.summary.push_back(fmt::format("{} {}{}: median {}, p99 {}, worst {}", frames.size(),
                                           contents.frames.empty() ? "submit" : "frame",
                                           frames.size() == 1 ? "" : "s", show(median, unit::ns),
                                           show(p99, unit::ns), show(worst, unit::ns)));
   }
   result.facts.insert(result.facts.end(),
                       {{"frame_count", frames.size()},
                        {"frames_are_submits", frames.empty() ? cell() : contents.frames.empty()},
                        {"frame_median_ns", median, unit::ns},
                        {"frame_p99_ns", p99, unit::ns},
                        {"frame_worst_ns", worst, unit::ns},
                        {"worst_frame", worst_frame}});
}

void
analysis::report_queues()
{
   table &queues = result.tables.emplace_back(
      table{"queues",
            "Queues",
            {{"name"}, {"spans"}, {"busy_ns", unit::ns}, {"busy_share", unit::share, style::bar}},
            16});
   uint64_t most_ns = 0;
   std::string busiest;
   for (const queue_spans &queue : contents.queues) {
      const uint64_t busy_ns = measure_busy(queue);
      all_busy_ns += busy_ns;
      const double share = end_ns > begin_ns ? double(busy_ns) / (end_ns - begin_ns) : 0;
      queues.rows.push_back({queue.name, queue.spans.size(), busy_ns, share});
      if (busy_ns >= most_ns) {
         most_ns = busy_ns;
         busiest = fmt::format("{} was busy {} of {}", brief(queue.name), show(share, unit::share),
                               show(end_ns - begin_ns, unit::ns));
      }
   }
   result.summary.push_back(busiest.empty() ? "no GPU spans" : busiest);
}

// Adds the group's children, each followed by its own.
void
analysis::report_group(table &spans, uint32_t index, const std::string &path, size_t depth)
{
   const std::string parent = index ? contents.names[groups[index].name] : "";
   std::ranges::stable_sort(groups[index].children, std::greater(),
                            [&](uint32_t child) { return groups[child].total_ns; });
   for (const uint32_t child : groups[index].children) {
      span_group &group = groups[child];
      const std::string &name = contents.names[group.name];
      const std::string child_path = index ? std::string(path).append(" > ").append(name) : name;
      check_limit(0, "the size in bytes of all spans' paths", path_bytes += child_path.size(),
                  max_path_bytes);

      std::vector<uint64_t> durations = std::move(group.durations);
      const uint64_t median = percentile(durations, 0.5);
      spans.rows.push_back({name, child_path, depth, durations.size(), group.total_ns,
                            group.self_ns, median, percentile(durations, 0.99)});
      // Half the spread of the middle half, and more while there are few samples.
      const double spread = percentile(durations, 0.75) - percentile(durations, 0.25);
      const double noise =
         std::max({spread * (0.5 + 2 / std::sqrt(durations.size())), least_noise_ns,
                   durations.size() <= few_samples ? few_samples_noise_share * all_busy_ns : 0});
      result.measures.push_back({"span", name, child_path, double(median), noise, parent});
      report_group(spans, child, child_path, depth + 1);
   }
}

void
analysis::report_spans()
{
   constexpr size_t total_column = 4;
   table &spans = result.tables.emplace_back(table{"spans",
                                                   "GPU spans",
                                                   {{"name"},
                                                    {"path", unit::none, style::hidden},
                                                    {"depth", unit::none, style::indent},
                                                    {"count"},
                                                    {"total_ns", unit::ns, style::bar},
                                                    {"self_ns", unit::ns},
                                                    {"median_ns", unit::ns},
                                                    {"p99_ns", unit::ns}}});
   for (const queue_spans &queue : contents.queues)
      nest(queue);
   report_group(spans, 0, "", 0);
   result.measure_unit = unit::ns;

   std::vector<size_t> order(spans.rows.size());
   std::iota(order.begin(), order.end(), 0);
   std::ranges::stable_sort(order, std::greater(), [&](size_t row) {
      return std::get<uint64_t>(spans.rows[row][total_column]);
   });
   spans.in_text.resize(order.size());
   for (size_t i = 0; i < std::min(order.size(), spans_in_text); i++)
      spans.in_text[order[i]] = true;

   std::vector<std::pair<uint32_t, uint64_t>> self_by_name(contents.names.size());
   for (size_t i = 1; i < groups.size(); i++) {
      auto &[name, self_ns] = self_by_name[groups[i].name];
      name = groups[i].name;
      self_ns += groups[i].self_ns;
   }
   std::erase_if(self_by_name, [](const auto &entry) { return !entry.second; });
   std::vector<std::pair<uint32_t, uint64_t>> heaviest(std::min<size_t>(3, self_by_name.size()));
   std::partial_sort_copy(self_by_name.begin(), self_by_name.end(), heaviest.begin(),
                          heaviest.end(),
                          [](const auto &a, const auto &b) { return a.second > b.second; });
   std::string line;
   for (const auto &[name, self_ns] : heaviest) {
      line += fmt::format("{} {} {}", line.empty() ? "most GPU time:" : ",",
                          brief(contents.names[name], 30), show(self_ns, unit::ns));
   }
   if (!line.empty())
      result.summary.push_back(line);
}

void
analysis::report_idle_gaps()
{
   table &list = result.tables.emplace_back(table{"idle_gaps",
                                                  "Longest idle gaps",
                                                  {{"queue"},
                                                   {"at_ns", unit::ns},
                                                   {"duration_ns", unit::ns, style::bar},
                                                   {"after"},
                                                   {"before"}},
                                                  5});
   for (const idle_gap &gap : idle_gaps) {
      list.rows.push_back({gap.queue->name, gap.begin_ns - begin_ns, gap.duration_ns,
                           contents.names[gap.after], contents.names[gap.before]});
   }
}

void
analysis::report_remarks()
{
   table &gaps = result.tables.emplace_back(
      table{"gaps", "Missing from the trace", {{"kind"}, {"count"}, {"reason"}}});
   table &notes = result.tables.emplace_back(table{"notes", "Notes", {{"kind"}, {"text"}}});
   uint64_t missing = 0;
   for (const auto &[key, count] : contents.remarks) {
      const std::string kind = lower_case(key.first);
      if (count)
         gaps.rows.push_back({kind, count, key.second});
      else
         notes.rows.push_back({kind, key.second});
      missing += count;
   }
   if (missing)
      result.warnings.push_back(
         fmt::format("some work is dropped, untimed or unfinished ({} in all)", missing));
   if (contents.unusable_spans) {
      result.warnings.push_back(
         fmt::format("spans with no known queue or no possible time are left out ({} in all)",
                     contents.unusable_spans));
   }
}

void
analysis::run()
{
   const auto include = [&](const auto &intervals) {
      for (const auto &interval : intervals) {
         begin_ns = std::min(begin_ns, interval.begin_ns);
         end_ns = std::max(end_ns, interval.end_ns);
      }
   };
   size_t span_count = 0;
   for (queue_spans &queue : contents.queues) {
      if (!std::ranges::is_sorted(queue.spans, outer_first<gpu_span>))
         std::ranges::stable_sort(queue.spans, outer_first<gpu_span>);
      include(queue.spans);
      span_count += queue.spans.size();
   }
   const std::vector<frame> &frames =
      contents.frames.empty() ? contents.submit_frames : contents.frames;
   include(frames);

   const auto if_known = [](const std::string &text) { return text.empty() ? cell() : cell(text); };
   result.facts = {{"process", if_known(contents.process)},
                   {"device", if_known(contents.device)},
                   {"duration_ns", end_ns - std::min(begin_ns, end_ns), unit::ns},
                   {"span_count", span_count}};
   report_frames(frames);
   report_queues();
   report_spans();
   report_idle_gaps();
   report_remarks();
}

const format pftrace_format("pftrace", is_pftrace, [](source &input, report &result) {
   analysis(read_pftrace(input.file), result).run();
});

} // namespace
} // namespace drvtrace::tools
