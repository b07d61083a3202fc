#include "common/capture/config.hpp"

#include "util/settings.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace drvtrace {
namespace {

using json_value = nlohmann::json;

// Printing a value recurses.
constexpr int max_depth = 16;

bool
same_word(std::string_view a, std::string_view b)
{
   return lower_case(trim(a)) == lower_case(trim(b));
}

template <typename Words>
std::string
listed(const Words &words)
{
   std::string text;
   for (const auto &word : words)
      text.append(text.empty() ? "" : ", ").append(word);
   return text.empty() ? "none" : text;
}

std::string
found_instead(const json_value &value)
{
   return ", not " +
          (value.is_structured() ? "an " + std::string(value.type_name()) : value.dump());
}

} // namespace

config_object::config_object(std::shared_ptr<const json_value> object, std::string where)
   : value(std::move(object)), place(std::move(where))
{
   if (!value->is_object())
      refuse("", "must be an object" + found_instead(*value));
}

config_object
config_object::parse(std::string_view json, std::string place)
{
   const auto limit_depth = [](int depth, json_value::parse_event_t, json_value &) {
      if (depth > max_depth)
         throw config_error("the configuration nests more than 16 deep; flatten it");
      return true;
   };
   try {
      return {std::make_shared<json_value>(json_value::parse(json, limit_depth, true, true)),
              std::move(place)};
   } catch (const json_value::exception &error) {
      const std::string_view text = error.what(); // "[json.exception.id] cause"
      throw config_error("the configuration must be JSON, in UTF-8:" +
                         std::string(text.substr(text.find(']') + 1)));
   }
}

std::string
config_object::place_of(std::string_view key) const
{
   return place + (place.empty() || key.empty() ? "" : ".") + std::string(key);
}

void
config_object::refuse(std::string_view key, std::string_view cause) const
{
   const std::string where = place_of(key);
   throw config_error((where.empty() ? "the configuration" : where) + ' ' + std::string(cause));
}

const json_value *
config_object::find(std::string_view key)
{
   if (!std::ranges::count(known_keys, key))
      known_keys.emplace_back(key);
   const json_value *found = nullptr;
   for (const auto &item : value->items()) {
      if (same_word(item.key(), key) && std::exchange(found, &item.value()))
         refuse(key, "is given twice; remove one");
   }
   return found && !found->is_null() ? found : nullptr;
}

bool
config_object::has(std::string_view key)
{
   return find(key);
}

bool
config_object::flag(std::string_view key, bool otherwise)
{
   const json_value *found = find(key);
   if (found && !found->is_boolean())
      refuse(key, "must be true or false" + found_instead(*found));
   return found ? found->get<bool>() : otherwise;
}

uint64_t
config_object::count(std::string_view key, uint64_t otherwise, uint64_t least, uint64_t most)
{
   const json_value *found = find(key);
   if (!found)
      return otherwise;
   if (!found->is_number_unsigned() || found->get<uint64_t>() < least ||
       found->get<uint64_t>() > most) {
      refuse(key, "must be a whole number from " + std::to_string(least) + " to " +
                     std::to_string(most) + found_instead(*found));
   }
   return found->get<uint64_t>();
}

std::string
config_object::text(std::string_view key)
{
   const json_value *found = find(key);
   if (!found || !found->is_string())
      refuse(key, found ? "must be a string" + found_instead(*found) : "is missing; add it");
   return std::string(trim(found->get<std::string>()));
}

size_t
config_object::choice(std::string_view key, const std::vector<std::string_view> &choices,
                      size_t otherwise)
{
   const json_value *found = find(key);
   if (!found && otherwise != SIZE_MAX)
      return otherwise;
   for (size_t i = 0; found && found->is_string() && i < choices.size(); i++) {
      if (same_word(found->get<std::string>(), choices[i]))
         return i;
   }
   refuse(key, "must be one of " + listed(choices) + (found ? found_instead(*found) : ""));
}

config_object
config_object::object(std::string_view key)
{
   const json_value *found = find(key);
   if (!found)
      return parse("{}", place_of(key));
   return {{value, found}, place_of(key)};
}

std::vector<config_object>
config_object::list(std::string_view key)
{
   const json_value *found = find(key);
   if (found && !found->is_array())
      refuse(key, "must be an array" + found_instead(*found));
   std::vector<config_object> objects;
   for (size_t i = 0; found && i < found->size(); i++)
      objects.push_back({{value, &(*found)[i]}, place_of(key) + '[' + std::to_string(i) + ']'});
   return objects;
}

void
config_object::no_other_keys() const
{
   for (const auto &item : value->items()) {
      if (std::ranges::none_of(known_keys, [&](auto &key) { return same_word(key, item.key()); }))
         refuse(item.key(), "is not a key here; the keys are: " + listed(known_keys));
   }
}

std::string
config_object::json() const
{
   return value->dump();
}

} // namespace drvtrace
