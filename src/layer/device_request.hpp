#pragma once

#include "layer/layer.hpp"
#include "util/structure_chain.hpp"

namespace drvtrace::layer {

// The application's VkDeviceCreateInfo, with what the modules add to it. The original is untouched.
class device_request {
public:
   device_request(const instance &parent, VkPhysicalDevice physical,
                  const VkDeviceCreateInfo &original);

   bool offers(std::string_view extension) const;
   bool has_enabled(std::string_view extension) const;
   // Returns false if the driver lacks it. `extension` must be a literal.
   bool enable(const char *extension);

   // The application's structure of this type, made writable; or else a zeroed one, added to the
   // chain. Null if it lies behind a structure that cannot be copied.
   template <typename Structure>
   Structure *edit(VkStructureType type)
   {
      if (find_structure<void>(info.pNext, type))
         return copy.edit<Structure>(info.pNext, type, device_create_struct_size);
      return &prepend<Structure>(type);
   }

   // Adds a zeroed structure, even if the chain has one of its type.
   template <typename Structure>
   Structure &prepend(VkStructureType type)
   {
      const auto structure = std::make_shared<Structure>();
      added.push_back(structure);
      structure->sType = type;
      structure->pNext = const_cast<void *>(info.pNext);
      info.pNext = structure.get();
      return *structure;
   }

   // A later edit may move what an earlier one returned, so finish with each before the next.
   VkDeviceCreateInfo info;
   const instance &parent;
   const VkPhysicalDevice physical;
   // The lower of the instance's and the device's.
   uint32_t api_version;

private:
   std::vector<VkExtensionProperties> offered;
   std::vector<const char *> enabled;
   chain_copy copy;
   std::vector<std::shared_ptr<void>> added;
};

} // namespace drvtrace::layer
