#include "util/settings.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <span>

namespace drvtrace {
namespace {

constexpr std::string_view spaces = " \t\r\n";

template <typename Number, typename... Base>
std::optional<Number>
parse_all(std::string_view text, Base... base)
{
   Number value;
   const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
   return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// Largest first, and the usual spelling of each before the others.
struct unit {
   std::string_view name;
   uint64_t scale;
};
constexpr unit size_units[] = {
   {"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30}, {"M", 1 << 20},   {"MB", 1 << 20},
   {"MiB", 1 << 20}, {"K", 1 << 10},  {"KB", 1 << 10},  {"KiB", 1 << 10}, {"B", 1},
};
constexpr unit time_units[] = {
   {"h", ns_per_hour}, {"min", 60 * ns_per_s}, {"s", ns_per_s},
   {"sec", ns_per_s},  {"ms", ns_per_ms},      {"us", 1000},
};

// A number, which may have a fraction, and then one of `units`. A number alone has `usual_scale`.
std::optional<uint64_t>
parse_quantity(std::string_view text, std::span<const unit> units, uint64_t usual_scale)
{
   text = trim(text);
   const size_t unit_at = std::min(text.find_first_not_of("0123456789."), text.size());
   const std::string name = lower_case(trim(text.substr(unit_at)));
   const auto given = std::ranges::find(units, name, [](auto &u) { return lower_case(u.name); });
   const auto number = parse_all<double>(text.substr(0, unit_at));
   if (!number || (given == units.end() && !name.empty()))
      return {};
   const double value = std::round(*number * double(name.empty() ? usual_scale : given->scale));
   return value < 0x1p63 ? std::optional(uint64_t(value)) : std::nullopt;
}

std::string
spell(uint64_t value, std::span<const unit> units)
{
   const auto whole = std::ranges::find_if(units, [&](auto &u) { return value % u.scale == 0; });
   return value && whole != units.end()
             ? std::to_string(value / whole->scale) + std::string(whole->name)
             : std::to_string(value);
}

template <typename Parse>
std::optional<uint64_t>
env_number(const char *name, Parse parse, const char *kind, uint64_t least, uint64_t most,
           std::span<const unit> units = {})
{
   const std::string text = env_text(name);
   if (text.empty())
      return {};
   const std::optional<uint64_t> value = parse(text);
   if (value && *value >= least && *value <= most)
      return value;
   log_error_once("ignoring %s='%s': set it to %s from %s to %s", name, text.c_str(), kind,
                  spell(least, units).c_str(), spell(most, units).c_str());
   return {};
}

} // namespace

std::string
lower_case(std::string_view text)
{
   std::string result(text);
   for (char &letter : result)
      letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
   return result;
}

std::string_view
trim(std::string_view text)
{
   constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
   if (text.starts_with(byte_order_mark))
      text.remove_prefix(byte_order_mark.size());
   text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
   return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::vector<std::string>
split_words(std::string_view text)
{
   std::vector<std::string> words;
   for (text = trim(text); !text.empty();) {
      const std::string_view word = text.substr(0, text.find_first_of(",;: \t\r\n"));
      if (!word.empty())
         words.push_back(lower_case(word));
      text.remove_prefix(std::min(word.size() + 1, text.size()));
   }
   return words;
}

std::optional<uint64_t>
parse_count(std::string_view text)
{
   text = trim(text);
   const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
   return hexadecimal ? parse_all<uint64_t>(text.substr(2), 16) : parse_all<uint64_t>(text, 10);
}

std::optional<uint64_t>
parse_size(std::string_view text)
{
   if (const auto bytes = parse_count(text))
      return bytes;
   // A fraction needs a unit.
   return parse_all<double>(trim(text)) ? std::nullopt : parse_quantity(text, size_units, 1);
}

std::string
env_text(const char *name)
{
   const char *value = getenv(name);
   return std::string(trim(value ? value : ""));
}

std::string
env_path(const char *name)
{
   std::string path = env_text(name);
   if (path.empty() || is_privileged())
      return {};
   // A shell leaves this alone in quotes, and after an option's equals sign.
   if (const char *home = getenv("HOME"); home && (path + '/').starts_with("~/"))
      path.replace(0, 1, home);
   std::error_code no_working_directory;
   std::filesystem::path absolute;
   // ".." stays, since it may follow a link.
   for (const auto &part : std::filesystem::absolute(path, no_working_directory)) {
      if (part != ".")
         absolute /= part;
   }
   return no_working_directory ? path : absolute.string();
}

std::optional<bool>
env_flag(const char *name)
{
   const std::string text = lower_case(env_text(name));
   for (const char *yes : {"1", "true", "yes", "on", "y", "t"}) {
      if (text == yes)
         return true;
   }
   for (const char *no : {"0", "false", "no", "off", "n", "f"}) {
      if (text == no)
         return false;
   }
   if (!text.empty())
      log_error_once("ignoring %s='%s': set it to 1 or 0", name, text.c_str());
   return {};
}

std::optional<uint64_t>
env_count(const char *name, uint64_t least, uint64_t most)
{
   return env_number(name, parse_count, "a whole number", least, most);
}

std::optional<uint64_t>
env_size(const char *name, uint64_t least, uint64_t most)
{
   return env_number(name, parse_size, "a size", least, most, size_units);
}

std::optional<uint64_t>
env_duration_ns(const char *name, uint64_t usual_unit_ns, uint64_t most_ns)
{
   const auto parse = [&](std::string_view text) {
      return parse_quantity(text, time_units, usual_unit_ns);
   };
   return env_number(name, parse, "a time, such as 16.7ms or 5s,", 0, most_ns, time_units);
}

} // namespace drvtrace
