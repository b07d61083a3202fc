#include "util/settings.hpp"

#include "util/log.hpp"
#include "util/process.hpp"

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <filesystem>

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

template <typename Number, typename Parse>
std::optional<Number>
env_number(const char *name, Parse parse, const char *kind, Number least, Number most)
{
   const std::string text = env_text(name);
   if (text.empty())
      return {};
   const std::optional<Number> value = parse(text);
   if (value && *value >= least && *value <= most)
      return value;
   log_error_once("ignoring %s='%s': set it to %s from %.15g to %.15g", name, text.c_str(), kind,
                  static_cast<double>(least), static_cast<double>(most));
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

   const std::string lower = lower_case(trim(text));
   const size_t unit_at = lower.find_first_of("kmgb");
   if (unit_at == std::string::npos)
      return {};
   const std::string after_unit = lower.substr(unit_at + 1);
   const size_t shift = 10 * std::string_view("bkmg").find(lower[unit_at]);
   const auto count = parse_count(lower.substr(0, unit_at));
   const bool unit_ok = after_unit.empty() || (shift && (after_unit == "b" || after_unit == "ib"));
   if (!count || !unit_ok || *count > UINT64_MAX >> shift)
      return {};
   return *count << shift;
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
   const std::string path = env_text(name);
   if (path.empty() || is_privileged())
      return {};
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
   return env_number(name, parse_size, "a size in bytes (or with K, M or G)", least, most);
}

std::optional<double>
env_decimal(const char *name, double least, double most)
{
   const auto parse = [](std::string_view text) { return parse_all<double>(text); };
   return env_number(name, parse, "a number", least, most);
}

} // namespace drvtrace
