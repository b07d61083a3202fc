#include "common/vulkan/gpu.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace drvtrace::vulkan {
namespace {

// An extension's name is offered only if that extension is enabled, so those come first.
template <typename Function, typename Lookup, typename Owner>
void
load(Function &function, Lookup lookup, Owner owner, std::initializer_list<const char *> names)
{
   function = nullptr;
   for (const char *name : names) {
      if (!function)
         function = reinterpret_cast<Function>(lookup(owner, name));
   }
}

PFN_vkGetCalibratedTimestampsEXT
load_calibration(const drvtrace_vk_timer_params &params)
{
   for (const std::string suffix : {"KHR", "EXT"}) {
      PFN_vkGetCalibratedTimestampsEXT get_timestamps;
      PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_domains;
      load(get_timestamps, params.get_device_proc_addr, params.device,
           {("vkGetCalibratedTimestamps" + suffix).c_str()});
      load(get_domains, params.get_instance_proc_addr, params.instance,
           {("vkGetPhysicalDeviceCalibrateableTimeDomains" + suffix).c_str()});

      VkTimeDomainEXT domains[32];
      uint32_t count = 0;
      if (!get_timestamps || !get_domains ||
          get_domains(params.physical_device, &count, nullptr) < 0)
         continue;
      count = std::min<uint32_t>(count, std::size(domains));
      if (get_domains(params.physical_device, &count, domains) >= 0 &&
          std::count(domains, domains + count, VK_TIME_DOMAIN_DEVICE_EXT))
         return get_timestamps;
   }
   return nullptr;
}

} // namespace

void
check(VkResult result, const char *what)
{
   if (result < 0) {
      throw std::runtime_error(std::string("some GPU work is not timed, as the driver refused ") +
                               what + " (VkResult " + std::to_string(result) +
                               "); leave more memory free");
   }
}

gpu::gpu(const drvtrace_vk_timer_params &params)
   : device(params.device), set_loader_data(params.set_loader_data)
{
   if (!params.get_instance_proc_addr || !params.get_device_proc_addr)
      throw std::invalid_argument("no GPU timing: set both proc_addr functions in the parameters");

#define X(name) load(name, params.get_device_proc_addr, device, {"vk" #name});
   DRVTRACE_GPU_COMMANDS(X)
#undef X
   if (params.host_query_reset) {
      load(ResetQueryPool, params.get_device_proc_addr, device,
           {"vkResetQueryPoolEXT", "vkResetQueryPool"});
   }
   if (params.calibrated_timestamps)
      GetCalibratedTimestamps = load_calibration(params);

#define ASK(name, ...)                                                                             \
   reinterpret_cast<PFN_vk##name>(params.get_instance_proc_addr(params.instance, "vk" #name))(     \
      params.physical_device, __VA_ARGS__)
   VkPhysicalDeviceProperties properties;
   ASK(GetPhysicalDeviceProperties, &properties);
   period_ns = properties.limits.timestampPeriod;
   ASK(GetPhysicalDeviceMemoryProperties, &memory);
   uint32_t count = 0;
   ASK(GetPhysicalDeviceQueueFamilyProperties, &count, nullptr);
   std::vector<VkQueueFamilyProperties> offered(count);
   ASK(GetPhysicalDeviceQueueFamilyProperties, &count, offered.data());
#undef ASK

   // VUID-vkCreateQueryPool-device-09663. Older headers lack the last bit, video encoding's.
   constexpr VkQueueFlags has_queries =
      VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_VIDEO_DECODE_BIT_KHR | 0x40;
   const bool allows_pools = std::ranges::any_of(
      offered, [](const auto &entry) { return entry.queueFlags & has_queries; });

   for (const VkQueueFamilyProperties &entry : offered) {
      queue_family &family = families.emplace_back();
      family.valid_bits = entry.timestampValidBits;
      family.uses_host = !(entry.queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT));
      if (params.several_gpus)
         family.untimed = "the device spans several GPUs";
      else if (!allows_pools)
         family.untimed = "a device that only transfers allows no queries";
      else if (!family.valid_bits)
         family.untimed = "the queue family has no timestamps";
      else if (family.uses_host && !ResetQueryPool)
         family.untimed = "the queue family needs hostQueryReset";
   }
}

const queue_family &
gpu::family(uint32_t index) const
{
   static constexpr queue_family unknown = {.untimed = "the queue family does not exist"};
   return index < families.size() ? families[index] : unknown;
}

bool
gpu::sample_clock(uint64_t &ticks) const
{
   const VkCalibratedTimestampInfoEXT info = {
      .sType = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
      .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT,
   };
   uint64_t deviation;
   return GetCalibratedTimestamps(device, 1, &info, &ticks, &deviation) == VK_SUCCESS;
}

} // namespace drvtrace::vulkan
