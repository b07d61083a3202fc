#include "tools/sqtt/sqtt.hpp"
#include "util/file.hpp"
#include "util/settings.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace drvtrace::tools {
namespace {

using nlohmann::json;

constexpr size_t max_file_size = 4 << 20;

[[noreturn]] void
refuse(const std::string &place, std::string_view cause)
{
   throw std::invalid_argument(fmt::format("{} {}", place, cause));
}

// Null if absent.
const json &
member(const json &object, std::string_view key)
{
   static const json absent;
   const json *found = &absent;
   for (const auto &item : object.items()) {
      if (lower_case(trim(item.key())) == key && std::exchange(found, &item.value()) != &absent)
         refuse(std::string(key), "is given twice; remove one");
   }
   return *found;
}

uint64_t
number(const json &value, const std::string &place, uint64_t least, uint64_t most)
{
   std::optional<uint64_t> result;
   if (value.is_number_unsigned())
      result = value.get<uint64_t>();
   else if (value.is_string())
      result = parse_count(value.get<std::string>());
   if (!result || *result < least || *result > most)
      refuse(place, fmt::format("must be a whole number from {} to {}", least, most));
   return *result;
}

bool
flag(const json &device, const std::string &key, bool otherwise)
{
   const json &value = member(device, key);
   if (!value.is_null() && !value.is_boolean())
      refuse("device." + key, "must be true or false");
   return value.is_null() ? otherwise : value.get<bool>();
}

uint32_t
gfx_level(const json &value)
{
   std::string word = value.is_string() ? lower_case(trim(value.get<std::string>())) : "";
   std::ranges::replace(word, '.', '_');
   std::string names;
   for (const amd::generation &gfx : amd::generations()) {
      if (word == lower_case(gfx.name))
         return gfx.level;
      names.append(names.empty() ? "" : ", ").append(gfx.name);
   }
   refuse("device.gfx_level",
          value.is_string() ? fmt::format("is {}, which cannot be thread traced; use one of {}",
                                          value.dump(), names)
                            : "must be one of " + names);
}

amd::chip
read_device(const json &device)
{
   if (!device.is_object())
      refuse("device", "must be an object with gfx_level, max_se and cu_mask");
   amd::chip chip = {
      .gfx_level = gfx_level(member(device, "gfx_level")),
      .max_se = uint32_t(number(member(device, "max_se"), "device.max_se", 1, DRVTRACE_AMD_MAX_SE)),
   };
   chip.has_sqtt_rb_harvest_bug = flag(device, "has_sqtt_rb_harvest_bug", false);
   chip.has_sqtt_auto_flush_mode_bug =
      flag(device, "has_sqtt_auto_flush_mode_bug", chip.gfx_level == DRVTRACE_GFX10_3);
   if (const json &family = member(device, "family"); family.is_string())
      family.get<std::string>().copy(chip.name, sizeof(chip.name) - 1);

   const json &engines = member(device, "cu_mask");
   if (!engines.is_array() || engines.size() != chip.max_se)
      refuse("device.cu_mask", fmt::format("must be a list of {}, as max_se says", chip.max_se));
   for (uint32_t se = 0; se < chip.max_se; se++) {
      const std::string place = fmt::format("device.cu_mask[{}]", se);
      const json &masks = engines[se];
      if (!masks.is_array() || masks.empty() || masks.size() > DRVTRACE_AMD_MAX_SA_PER_SE)
         refuse(place, "must be a list of one or two masks");
      for (size_t sa = 0; sa < masks.size(); sa++)
         chip.cu_mask[se][sa] = number(masks[sa], fmt::format("{}[{}]", place, sa), 0, UINT16_MAX);
   }
   amd::generation_of(chip);
   return chip;
}

} // namespace

amd::chip
read_chip_file(const std::string &path)
{
   const std::string text = read_small_file(path, max_file_size);
   try {
      const json root = json::parse(text);
      return read_device(member(root, "device"));
   } catch (const json::exception &error) {
      const std::string_view cause = error.what(); // "[json.exception.id] cause"
      throw std::runtime_error(
         fmt::format("'{}' must be JSON, in UTF-8:{}", path, cause.substr(cause.find(']') + 1)));
   } catch (const std::invalid_argument &error) {
      throw std::runtime_error(fmt::format("in '{}': {}", path, error.what()));
   }
}

} // namespace drvtrace::tools
