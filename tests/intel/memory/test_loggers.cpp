// anv's loggers, with the kernel's answers made up here.
#include "drvtrace/intel_memory.h"
#include "traced.hpp"

#include <i915_drm.h>
#include <xf86drm.h>

using namespace drvtrace;

namespace {

constexpr uint64_t mib = 1 << 20, gib = 1 << 30;
std::string kernel_driver;

} // namespace

extern "C" drmVersionPtr
drmGetVersion(int)
{
   static drmVersion version;
   version.name = kernel_driver.data();
   return &version;
}

extern "C" void
drmFreeVersion(drmVersionPtr)
{
}

// Both answers are 8-byte words here, laid out as in the kernel's headers.
extern "C" int
drmIoctl(int, unsigned long request, void *argument)
{
   if (kernel_driver == "i915" && request == DRM_IOCTL_I915_QUERY) {
      const uint64_t answer[2 + 2 * 11] = {2, 0, 0, 32 * gib, 0, 0,       0, 0,        0,
                                           0, 0, 0, 0,        1, 8 * gib, 0, 256 * mib};
      auto &item = *reinterpret_cast<drm_i915_query_item *>(
         static_cast<drm_i915_query *>(argument)->items_ptr);
      if (std::exchange(item.length, sizeof(answer)))
         memcpy(reinterpret_cast<void *>(item.data_ptr), answer, sizeof(answer));
      return 0;
   }
   auto *query = static_cast<uint64_t *>(argument);
   if (kernel_driver == "xe" && request == 0xc0286440 && uint32_t(query[1]) == 1) {
      const uint64_t answer[1 + 2 * 11] = {2, 0, 32 * gib, 0, 0, 0,       0, 0,
                                           0, 0, 0,        0, 1, 8 * gib, 0, 256 * mib};
      if (std::exchange(query[1], uint64_t(sizeof(answer)) << 32 | 1) >> 32)
         memcpy(reinterpret_cast<void *>(query[2]), answer, sizeof(answer));
      return 0;
   }
   return -1;
}

namespace {

void
regions_come_from_the_kernel(void **)
{
   drvtrace_memory_params params = {};
   for (const char *driver : {"i915", "xe"}) {
      kernel_driver = driver;
      assert_true(intel_rmv_fill_device_info(-1, &params));
      assert_int_equal(params.heap_sizes[DRVTRACE_HEAP_LOCAL], 256 * mib);
      assert_int_equal(params.heap_sizes[DRVTRACE_HEAP_INVISIBLE], 8 * gib - 256 * mib);
      assert_int_equal(params.heap_sizes[DRVTRACE_HEAP_SYSTEM], 32 * gib);
   }
   kernel_driver = "amdgpu";
   assert_false(intel_rmv_fill_device_info(-1, &params));
   assert_true(!params.heap_sizes[DRVTRACE_HEAP_LOCAL] && params.heap_sizes[DRVTRACE_HEAP_SYSTEM]);
}

void
finishing_turns_the_guard_off(void **)
{
   const drvtrace_session_params params = {.modes = "rmv"};
   drvtrace_session *session = drvtrace_session_create(&params);
   drvtrace_memory *memory = intel_memory_trace_init(session, nullptr, -1, "Arc");
   drvtrace_session_start(session);
   int evaluated = 0;
   INTEL_RMV(resource_destroy, memory, &++evaluated);
   intel_memory_trace_finish(&memory);
   drvtrace_session_destroy(session);
   INTEL_RMV(resource_destroy, memory, &++evaluated);
   assert_int_equal(evaluated, 1);
}

uint64_t
mapped_bytes(const saved_trace &trace)
{
   using rmv::page_table_update;
   uint64_t pages = 0;
   for (const char *token : trace.all<page_table_update>())
      pages += rmv::get(token, page_table_update::pages) *
               (rmv::get(token, page_table_update::unmap) ? -1 : 1);
   return pages * rmv::page_size;
}

void
every_object_reaches_the_file(void **)
{
   const traced device(false, "64K");
   drvtrace_memory *memory = device.memory;
   const char objects[12] = {};
   const intel_rmv_bo bos[] = {{&bos[0], 0xffff800000000000, 512 * mib, DRVTRACE_HEAP_INVISIBLE},
                               {&bos[1], 16 * mib, mib, DRVTRACE_HEAP_SYSTEM, true}};
   const intel_rmv_range whole = {bos},
                         pool[] = {{nullptr, 16 * mib, 64}, {nullptr, 16 * mib + 64, 128}};
   const intel_rmv_range sparse_range = {nullptr, 4 * gib},
                         planes[] = {{bos, 0, 2000}, {bos, 4096, 1000}};
   const intel_rmv_object all[] = {
      {objects, false, &whole, 1},
      {objects + 1},
      {objects + 2, false, &sparse_range, 1},
      {objects + 3},
      {objects + 4, false, pool, 2},
      {objects + 5, false, pool, 1},
      {objects + 6, false, pool, 1},
      {objects + 7, false, pool, 1},
      {objects + 8, true, pool, 2},
      {objects + 9, false, pool, 1},
      {objects + 10, false, pool, 1},
   };
   const VkBufferCreateInfo buffer = {.size = 300};
   const VkBufferCreateInfo sparse = {.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT, .size = gib};
   const VkImageCreateInfo image = {.format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM};
   const VkMemoryRequirements requirements = {3000, 4096};
   const VkDescriptorPoolCreateInfo descriptors = {};
   const intel_rmv_vm_bind binds[] = {{bos, 4 * gib, 3 * mib}, {nullptr, 4 * gib + mib, mib}};

   for (const intel_rmv_bo &bo : bos)
      INTEL_RMV(bo_allocate, memory, &bo);
   INTEL_RMV(bos_gtt_map, memory, bos, 2);
   INTEL_RMV(bo_gtt_map, memory, bos);
   INTEL_RMV(bo_cpu_map, memory, bos + 1, true);
   INTEL_RMV(heap_create, memory, all, 512 * mib);
   INTEL_RMV(buffer_create, memory, all + 1, &buffer);
   INTEL_RMV(buffer_bind, memory, objects + 1, &whole);
   INTEL_RMV(buffer_create, memory, all + 2, &sparse);
   INTEL_RMV(vm_binds, memory, binds, 2);
   INTEL_RMV(sparse_add_residency, memory, bos);
   INTEL_RMV(sparse_add_residency, memory, bos);
   INTEL_RMV(sparse_remove_residency, memory, bos);
   INTEL_RMV(image_create, memory, all + 3, &image, &requirements, false);
   DRVTRACE_MEMORY_LOG(name, memory, uintptr_t(objects + 3), "video");
   INTEL_RMV(image_bind, memory, objects + 3, INTEL_RMV_IMAGE_BINDING_PLANE_0, planes);
   INTEL_RMV(image_bind, memory, objects + 3, INTEL_RMV_IMAGE_BINDING_PLANE_1, planes + 1);
   INTEL_RMV(cmd_buffer_create, memory, all + 4, DRVTRACE_HEAP_SYSTEM, 4096);
   INTEL_RMV(query_pool_create, memory, all + 5, VK_QUERY_TYPE_TIMESTAMP);
   INTEL_RMV(descriptor_pool_create, memory, all + 6, &descriptors);
   INTEL_RMV(event_create, memory, all + 7, 0);
   INTEL_RMV(graphics_pipeline_create, memory, all + 8, 1, VK_SHADER_STAGE_VERTEX_BIT);
   INTEL_RMV(compute_pipeline_create, memory, all + 9, 2);
   INTEL_RMV(rt_pipeline_create, memory, all + 10, 3);

   const std::vector<saved_resource> expected = {
      {"", DRVTRACE_RESOURCE_BUFFER, 300, true},
      {"", DRVTRACE_RESOURCE_BUFFER, gib, true},
      {"", DRVTRACE_RESOURCE_EVENT, 64, true},
      {"", DRVTRACE_RESOURCE_TIMESTAMP_POOL, 64, true},
      {"", DRVTRACE_RESOURCE_HEAP, 512 * mib, true},
      {"", DRVTRACE_RESOURCE_PIPELINE, 64, true},
      {"", DRVTRACE_RESOURCE_PIPELINE, 64, true},
      {"", DRVTRACE_RESOURCE_PIPELINE, 64, true},
      {"", DRVTRACE_RESOURCE_PIPELINE, 128, true},
      {"", DRVTRACE_RESOURCE_DESCRIPTOR_POOL, 64, true},
      {"", DRVTRACE_RESOURCE_COMMAND_BUFFER, 64, true},
      {"", DRVTRACE_RESOURCE_COMMAND_BUFFER, 128, true},
      {"video", DRVTRACE_RESOURCE_IMAGE, 1000, true},
      {"video", DRVTRACE_RESOURCE_IMAGE, 2000, true},
   };
   // Once as events, and once folded into the state.
   for (int pass = 0; pass < 2; pass++) {
      const saved_trace trace = device.capture();
      assert_true(trace.resources == expected);
      assert_int_equal(trace.allocations.at(4 * gib).heap, DRVTRACE_HEAP_NONE);
      assert_int_equal(mapped_bytes(trace), 515 * mib);
      assert_int_equal(trace.all<rmv::cpu_map>().size(), 1);
      assert_int_equal(trace.all<rmv::resource_reference>().size(), 1);
      device.churn(uintptr_t(bos), 5000);
   }

   INTEL_RMV(buffer_destroy, memory, objects + 2);
   INTEL_RMV(image_destroy, memory, objects + 3);
   INTEL_RMV(cmd_buffer_destroy, memory, objects + 4);
   for (const int index : {0, 1, 5, 6, 7, 8, 9, 10})
      INTEL_RMV(resource_destroy, memory, objects + index);
   INTEL_RMV(bos_gtt_unmap, memory, bos + 1, 1);
   INTEL_RMV(bo_destroy, memory, bos);
   const saved_trace trace = device.capture();
   assert_true(trace.resources.empty());
   assert_int_equal(trace.allocations.size(), 1);
   assert_int_equal(mapped_bytes(trace), 2 * mib);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(regions_come_from_the_kernel),
      harness_test(finishing_turns_the_guard_off),
      harness_test(every_object_reaches_the_file),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
