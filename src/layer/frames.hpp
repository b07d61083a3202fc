#pragma once

#include "layer/layer.hpp"

namespace drvtrace::layer {

// Tells the session of submits, frames and a lost device, and the timeline of slow CPU calls.
struct frames : module {
   static constexpr module_slot slot = frames_slot;
   using module::module;

   static void stack(device &owner, const VkDeviceCreateInfo &info);
};

} // namespace drvtrace::layer
