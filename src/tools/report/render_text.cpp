#include "tools/report/render.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <span>

namespace drvtrace::tools {
namespace {

constexpr size_t bar_width = 12;
constexpr size_t max_indent = 12;

std::optional<double>
number_in(const cell &value)
{
   return std::visit(
      []<typename Type>(const Type &held) -> std::optional<double> {
         if constexpr (std::is_arithmetic_v<Type> && !std::is_same_v<Type, bool>)
            return double(held);
         return {};
      },
      static_cast<const cell::variant &>(value));
}

// Three significant digits, in the largest unit that leaves a whole part.
std::string
scaled(double value, double step, std::span<const char *const> units)
{
   size_t index = 0;
   for (; std::abs(value) >= step - 0.5 && index + 1 < units.size(); index++)
      value /= step;
   const int decimals = !index || std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
   return fmt::format("{:.{}f} {}", value, decimals, units[index]);
}

// In terminal columns, which fmt knows how to count.
size_t
width_of(std::string_view text)
{
   const size_t room = 2 * text.size();
   return room - (fmt::formatted_size("{:{}}", text, room) - text.size());
}

std::string
heading_of(std::string key)
{
   if (key.ends_with("_ns"))
      key.resize(key.size() - 3);
   std::ranges::replace(key, '_', ' ');
   return key;
}

std::string
painted(const text_options &options, std::string_view code, std::string_view text)
{
   return options.color ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string
bar(double share)
{
   constexpr std::string_view eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
   const size_t length = share > 0 ? std::ceil(std::min(share, 1.0) * bar_width * 8) : 0;
   std::string text;
   for (size_t i = 0; i < length / 8; i++)
      text += "█";
   return text.append(eighths[length % 8]);
}

// One column of a table as it is printed, with its heading first.
struct text_column {
   std::vector<std::string> cells;
   bool right_aligned = false;
   bool is_bar = false;
   size_t width = 0;
};

std::vector<text_column>
lay_out(const table &table, std::span<const std::vector<cell> *const> rows)
{
   std::vector<text_column> columns;
   for (size_t i = 0; i < table.columns.size(); i++) {
      const column &about = table.columns[i];
      if (about.style == style::hidden || about.style == style::indent)
         continue;
      text_column text = {{heading_of(about.key)}};
      double largest = about.unit == unit::share ? 1 : 0;
      for (const std::vector<cell> *row : rows) {
         const std::optional<double> number = number_in(row->at(i));
         text.cells.push_back(brief(show(row->at(i), about.unit)));
         text.right_aligned |= number.has_value();
         largest = std::max(largest, std::abs(number.value_or(0)));
      }
      columns.push_back(std::move(text));
      if (about.style == style::bar && largest > 0) {
         text_column &bars = columns.emplace_back(text_column{{""}, false, true});
         for (const std::vector<cell> *row : rows)
            bars.cells.push_back(bar(std::abs(number_in(row->at(i)).value_or(0)) / largest));
      }
   }

   const size_t indent =
      std::ranges::find(table.columns, style::indent, &column::style) - table.columns.begin();
   for (size_t i = 0; indent < table.columns.size() && i < rows.size(); i++) {
      const size_t steps = number_in(rows[i]->at(indent)).value_or(0);
      columns.at(0).cells[i + 1].insert(0, 2 * std::min(steps, max_indent), ' ');
   }
   for (text_column &text : columns) {
      for (const std::string &entry : text.cells)
         text.width = std::max(text.width, width_of(entry));
   }
   return columns;
}

void
render_table(std::ostream &out, const table &table, const text_options &options)
{
   std::vector<const std::vector<cell> *> rows;
   for (size_t i = 0; i < table.rows.size(); i++) {
      if (options.all_rows || (table.in_text.empty() ? i < table.text_rows : table.in_text[i]))
         rows.push_back(&table.rows[i]);
   }
   if (rows.empty())
      return;

   out << '\n' << painted(options, "1", printable(table.title)) << '\n';
   const std::vector<text_column> columns = lay_out(table, rows);
   for (size_t i = 0; i <= rows.size(); i++) {
      std::string line;
      for (const text_column &text : columns) {
         const std::string &entry = text.cells[i];
         const std::string padding(text.width - width_of(entry), ' ');
         line += text.is_bar          ? ' ' + (i ? painted(options, "36", entry) : entry) + padding
                 : text.right_aligned ? "  " + (padding + entry)
                                      : "  " + (entry + padding);
      }
      line.erase(line.find_last_not_of(' ') + 1);
      out << (i ? line : painted(options, "2", line)) << '\n';
   }
   if (const size_t more = table.rows.size() - rows.size())
      out << painted(options, "2", fmt::format("  and {} more (--all lists them)", more)) << '\n';
}

} // namespace

std::string
show(const cell &value, unit unit)
{
   if (const auto *text = std::get_if<std::string>(&value))
      return *text;
   if (const auto *flag = std::get_if<bool>(&value))
      return *flag ? "yes" : "no";
   const std::optional<double> number = number_in(value);
   if (!number)
      return "-";

   constexpr const char *byte_units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
   constexpr const char *time_units[] = {"ns", "us", "ms", "s"};
   const auto *whole = std::get_if<uint64_t>(&value);
   const auto *integer = std::get_if<int64_t>(&value);
   switch (unit) {
   case unit::bytes:
      return scaled(*number, 1024, byte_units);
   case unit::ns:
      return scaled(*number, 1000, time_units);
   case unit::share:
      return fmt::format("{:.1f}%", 100 * *number);
   case unit::change:
      return fmt::format("{:+.1f}%", 100 * *number);
   case unit::hex:
      return fmt::format("{:#x}", whole ? *whole : integer ? uint64_t(*integer) : 0);
   case unit::none:
      break;
   }
   return whole     ? fmt::to_string(*whole)
          : integer ? fmt::to_string(*integer)
                    : fmt::format("{:.6g}", *number);
}

std::string
brief(std::string_view name, size_t max_width)
{
   std::string text = printable(name.substr(0, 4 * max_width + 4));
   if (width_of(text) <= max_width)
      return text;
   while (width_of(text) > max_width - 3) {
      const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
      text.erase(std::find_if(text.rbegin(), text.rend(), starts_character).base() - 1, text.end());
   }
   return text + "...";
}

void
render_text(std::ostream &out, const report &report, const text_options &options)
{
   if (!report.path.empty())
      out << painted(options, "1", printable(report.path)) << '\n';
   size_t width = 0;
   for (const fact &fact : report.facts)
      width = std::max(width, heading_of(fact.key).size());
   for (const fact &fact : report.facts) {
      if (!std::holds_alternative<std::monostate>(fact.value)) {
         out << fmt::format("  {:{}}  {}\n", heading_of(fact.key), width,
                            brief(show(fact.value, fact.unit), 400));
      }
   }
   for (const std::string &warning : report.warnings)
      out << painted(options, "33", "  warning: " + brief(warning, 400)) << '\n';
   for (const table &table : report.tables)
      render_table(out, table, options);
}

} // namespace drvtrace::tools
