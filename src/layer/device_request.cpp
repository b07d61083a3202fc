#include "layer/device_request.hpp"

#include <algorithm>

namespace drvtrace::layer {

device_request::device_request(const instance &parent, VkPhysicalDevice physical,
                               const VkDeviceCreateInfo &original)
   : info(original), parent(parent), physical(physical),
     enabled(info.ppEnabledExtensionNames,
             info.ppEnabledExtensionNames + info.enabledExtensionCount)
{
   VkPhysicalDeviceProperties properties;
   GET(parent, GetPhysicalDeviceProperties)(physical, &properties);
   api_version = std::min(parent.api_version, properties.apiVersion);

   const auto enumerate = GET(parent, EnumerateDeviceExtensionProperties);
   uint32_t count = 0;
   enumerate(physical, nullptr, &count, nullptr);
   offered.resize(count);
   offered.resize(enumerate(physical, nullptr, &count, offered.data()) < 0 ? 0 : count);
}

bool
device_request::offers(std::string_view extension) const
{
   // Each extension that we add depends on the extended queries.
   return parent.extended && std::ranges::any_of(offered, [&](auto &entry) {
             return extension == entry.extensionName;
          });
}

bool
device_request::has_enabled(std::string_view extension) const
{
   return std::ranges::count(enabled, extension);
}

bool
device_request::enable(const char *extension)
{
   if (!has_enabled(extension) && offers(extension)) {
      enabled.push_back(extension);
      info.enabledExtensionCount = enabled.size();
      info.ppEnabledExtensionNames = enabled.data();
   }
   return has_enabled(extension);
}

} // namespace drvtrace::layer
