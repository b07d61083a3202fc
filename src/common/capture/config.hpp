#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace drvtrace {

struct config_error : std::runtime_error {
   using runtime_error::runtime_error;
};

// One JSON object of a capture's configuration. Letter case does not matter in keys or choices.
// Every method throws config_error, with the place and the valid choices.
class config_object {
public:
   // `place` names the object in messages, if it is part of a larger one.
   static config_object parse(std::string_view json, std::string place = "");

   bool has(std::string_view key);
   bool flag(std::string_view key, bool otherwise);
   uint64_t count(std::string_view key, uint64_t otherwise, uint64_t least, uint64_t most);
   // Required.
   std::string text(std::string_view key);
   // The index of the value among `choices`. Required, unless there is an `otherwise`.
   size_t choice(std::string_view key, const std::vector<std::string_view> &choices,
                 size_t otherwise = SIZE_MAX);
   // These two are empty if the key is absent.
   config_object object(std::string_view key);
   std::vector<config_object> list(std::string_view key);

   // Refuses any key that has not been asked for.
   void no_other_keys() const;

   std::string json() const;
   [[noreturn]] void refuse(std::string_view key, std::string_view cause) const;

private:
   config_object(std::shared_ptr<const nlohmann::json> value, std::string place);
   const nlohmann::json *find(std::string_view key);
   std::string place_of(std::string_view key) const;

   std::shared_ptr<const nlohmann::json> value;
   std::string place;
   std::vector<std::string> known_keys;
};

} // namespace drvtrace
