// `scenario NAME` is a Vulkan program that knows nothing of drvtrace, unless it uses zones.
#pragma once

#include "vulkan_app.hpp"

#include <map>
#include <string>

inline std::map<std::string, void (*)()> &
scenarios()
{
   static std::map<std::string, void (*)()> all;
   return all;
}

#define SCENARIO(name)                                                                             \
   static void scenario_##name();                                                                  \
   static const bool name##_added = scenarios().emplace(#name, scenario_##name).second;            \
   static void scenario_##name()

// Records a buffer, from vkBeginCommandBuffer to vkEndCommandBuffer.
template <typename Commands>
VkCommandBuffer
record(VkCommandBuffer cmd, VkCommandBufferUsageFlags usage, Commands commands,
       const VkCommandBufferInheritanceInfo *inheritance = nullptr)
{
   commands(vulkan_app::begin(cmd, usage, inheritance));
   VK_CHECK(vkEndCommandBuffer(cmd));
   return cmd;
}

inline VkCommandBuffer
labelled(const vulkan_app &app, const char *label, VkCommandBufferUsageFlags usage = 0,
         VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY)
{
   return record(app.allocate(level), usage, [&](VkCommandBuffer cmd) { app.work(cmd, label); });
}

constexpr VkCommandBufferUsageFlags simultaneous = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
constexpr VkCommandBufferLevel secondary = VK_COMMAND_BUFFER_LEVEL_SECONDARY;
