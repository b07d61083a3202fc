// Vulkan's structures, as the file gets them. The numbers are those of the viewer's enumerations.
#include "drvtrace/vulkan_memory.h"
#include "traced.hpp"

namespace {

void
formats_have_the_viewers_numbers(void **)
{
   const auto expect = [](VkFormat format, uint32_t number, std::array<uint32_t, 4> swizzle) {
      assert_int_equal(drvtrace_vk_rmv_format(format), number << 12 | swizzle[3] << 9 |
                                                          swizzle[2] << 6 | swizzle[1] << 3 |
                                                          swizzle[0]);
   };
   expect(VK_FORMAT_UNDEFINED, 0, {});
   expect(VK_FORMAT_R8G8B8_UNORM, 0, {});
   expect(VK_FORMAT_R8G8B8A8_UNORM, 32, {2, 3, 4, 5});
   expect(VK_FORMAT_B8G8R8A8_SRGB, 38, {4, 3, 2, 5});
   expect(VK_FORMAT_R16G16B16A16_SFLOAT, 71, {2, 3, 4, 5});
   expect(VK_FORMAT_D32_SFLOAT, 74, {2, 0, 0, 1});
   expect(VK_FORMAT_BC7_SRGB_BLOCK, 100, {2, 3, 4, 5});
   expect(VK_FORMAT_ASTC_12x12_SRGB_BLOCK, 138, {2, 3, 4, 5});
   expect(VK_FORMAT_ASTC_12x12_SFLOAT_BLOCK, 152, {2, 3, 4, 5});

   // All of Vulkan 1.0's, but for 21 with three narrow channels, 12 of 64 bits and two of 24.
   int mapped = 0;
   for (int format = 1; format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK; format++)
      mapped += drvtrace_vk_rmv_format(VkFormat(format)) != 0;
   assert_int_equal(mapped, 184 - 21 - 12 - 2);
}

void
heaps_follow_their_memory_types(void **)
{
   const VkPhysicalDeviceProperties properties = {.deviceName = "Discrete"};
   const VkPhysicalDeviceMemoryProperties memory = {
      3,
      {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
       {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 1},
       {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 2}},
      3,
      {{800, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {1600, 0}, {25, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}},
   };
   drvtrace_memory_params params = {};
   drvtrace_vk_describe_device(&params, &properties, &memory);
   assert_int_equal(params.heap_sizes[DRVTRACE_HEAP_LOCAL], 25);
   assert_int_equal(params.heap_sizes[DRVTRACE_HEAP_INVISIBLE], 800);
   assert_int_equal(params.heap_sizes[DRVTRACE_HEAP_SYSTEM], 1600);
}

void
pool_sizes_of_one_type_add_up(void **)
{
   const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_SAMPLER, 3},
                                         {VK_DESCRIPTOR_TYPE_SAMPLER, 4},
                                         {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, UINT32_MAX},
                                         {VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR, 2}};
   const VkDescriptorPoolCreateInfo info = {.poolSizeCount = std::size(sizes), .pPoolSizes = sizes};
   drvtrace_resource_info resource = {};
   drvtrace_vk_describe_descriptor_pool(&resource, &info);
   assert_int_equal(resource.descriptor_pool.counts[1], 7);
   assert_int_equal(resource.descriptor_pool.counts[10], 65535);
   assert_int_equal(resource.descriptor_pool.counts[15], 2);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      cmocka_unit_test(formats_have_the_viewers_numbers),
      cmocka_unit_test(heaps_follow_their_memory_types),
      cmocka_unit_test(pool_sizes_of_one_type_add_up),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
