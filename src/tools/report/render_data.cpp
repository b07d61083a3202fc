// JSON and CSV. Both are written a row at a time, since a table may have millions.
#include "tools/report/render.hpp"
#include "util/log.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace drvtrace::tools {
namespace {

std::string
to_json(const cell &value, unit unit = unit::none)
{
   const auto convert = [&]<typename Type>(const Type &held) -> std::string {
      if constexpr (std::is_same_v<Type, std::monostate>) {
         return "null";
      } else if constexpr (std::is_integral_v<Type>) {
         return unit == unit::hex ? '"' + show(value, unit) + '"' : fmt::format("{}", held);
      } else {
         // As ASCII, which also keeps the C1 controls from a terminal.
         return nlohmann::json(held).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
      }
   };
   return std::visit(convert, static_cast<const cell::variant &>(value));
}

std::string
to_csv(const cell &value, unit unit = unit::none)
{
   const auto *text = std::get_if<std::string>(&value);
   if (!text) {
      return std::holds_alternative<std::monostate>(value) ? ""
             : unit == unit::hex                           ? show(value, unit)
                                                           : to_json(value);
   }
   // A spreadsheet runs a cell that starts with one of these, but not after an apostrophe.
   const std::string shown = printable(*text);
   const size_t first = shown.find_first_not_of(' ');
   std::string field = first != shown.npos && shown.find_first_of("=+-@") == first ? "\"'" : "\"";
   for (const char letter : shown)
      field.append(letter == '"' ? 2 : 1, letter);
   return field + '"';
}

std::vector<fact>
facts_of(const report &report)
{
   std::vector<fact> facts = {{"format", report.format}, {"cut", report.cut}};
   if (!report.path.empty())
      facts.insert(facts.begin(), {"file", report.path});
   facts.insert(facts.end(), report.facts.begin(), report.facts.end());
   return facts;
}

} // namespace

void
render_json(std::ostream &out, const report &report)
{
   out << "{\n";
   for (const fact &fact : facts_of(report))
      out << "  " << to_json(fact.key) << ": " << to_json(fact.value, fact.unit) << ",\n";
   out << "  \"warnings\": [";
   for (const std::string &warning : report.warnings)
      out << (&warning == report.warnings.data() ? "" : ", ") << to_json(warning);
   out << ']';

   for (const table &table : report.tables) {
      out << ",\n  " << to_json(table.key) << ": [";
      std::vector<std::string> keys;
      for (const column &column : table.columns)
         keys.push_back((keys.empty() ? "" : ", ") + to_json(column.key) + ": ");
      for (const std::vector<cell> &row : table.rows) {
         std::string line = &row == table.rows.data() ? "\n    {" : ",\n    {";
         for (size_t i = 0; i < keys.size(); i++)
            line.append(keys[i]).append(to_json(row.at(i), table.columns[i].unit));
         out << line << '}';
      }
      out << (table.rows.empty() ? "]" : "\n  ]");
   }
   out << "\n}\n";
}

void
render_csv(std::ostream &out, const report &report)
{
   std::vector<std::string> keys = {"table", "name", "value"};
   const auto place_of = [&](const std::string &key) {
      return size_t(std::ranges::find(keys, key) - keys.begin());
   };
   for (const table &table : report.tables) {
      for (const column &column : table.columns) {
         if (place_of(column.key) == keys.size())
            keys.push_back(column.key);
      }
   }
   const auto write_row = [&](std::vector<std::string> fields) {
      fields.resize(keys.size());
      out << fmt::format("{}\n", fmt::join(fields, ","));
   };

   write_row(keys);
   for (const fact &fact : facts_of(report))
      write_row({"summary", fact.key, to_csv(fact.value, fact.unit)});
   for (const std::string &warning : report.warnings)
      write_row({"warnings", "", to_csv(warning)});
   for (const table &table : report.tables) {
      for (const std::vector<cell> &row : table.rows) {
         std::vector<std::string> fields(keys.size());
         fields[0] = table.key;
         for (size_t i = 0; i < table.columns.size(); i++)
            fields[place_of(table.columns[i].key)] = to_csv(row.at(i), table.columns[i].unit);
         write_row(std::move(fields));
      }
   }
}

} // namespace drvtrace::tools
