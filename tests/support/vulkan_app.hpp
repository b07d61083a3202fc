// A small headless Vulkan application, for tests and benchmarks. It exits on any failure. The
// layers in TEST_LAYERS (separated by colons) are enabled in that order.
#pragma once

#include <functional>
#include <vector>
#include <vulkan/vulkan.h>

#define VK_CHECK(call) vulkan_app::check(call, #call)
#define VK_DEVICE_PROC(app, name)                                                                  \
   reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr((app).device, #name))

struct vulkan_app_options {
   uint32_t api_version = VK_API_VERSION_1_3;
   std::vector<const char *> extensions;
   void *more_features = nullptr; // which come with bufferDeviceAddress
   bool every_queue = false;      // otherwise one queue of the first family
   bool host_query_reset = false;
   uint32_t target_size = 32;
};

class vulkan_app {
public:
   struct queue_info {
      VkQueue handle;
      uint32_t family;
      VkQueueFamilyProperties properties;
   };
   // A colour target with three layers, and a pass of two subpasses on it.
   struct target {
      VkImageView view;
      VkRenderPass pass;
      VkFramebuffer framebuffer;
      VkExtent2D extent;
   };

   explicit vulkan_app(const vulkan_app_options &options = {});
   ~vulkan_app();
   static void check(VkResult result, const char *call);
   // For a program that makes a device of its own, and destroys this.
   static VkInstance make_instance(uint32_t api_version);

   VkCommandPool make_pool(uint32_t family = 0);
   VkCommandBuffer allocate(VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                            VkCommandPool from = VK_NULL_HANDLE) const;
   static VkCommandBuffer begin(VkCommandBuffer cmd, VkCommandBufferUsageFlags usage = 0,
                                const VkCommandBufferInheritanceInfo *inheritance = nullptr);
   void submit(const std::vector<VkCommandBuffer> &buffers, VkQueue on = VK_NULL_HANDLE) const;
   void submit_and_wait(const std::vector<VkCommandBuffer> &buffers,
                        VkQueue on = VK_NULL_HANDLE) const;

   VkBuffer make_buffer(VkDeviceSize size);
   target make_target(uint32_t view_mask = 0);
   VkPipelineShaderStageCreateInfo stage(VkShaderStageFlagBits kind, const uint32_t *code,
                                         size_t size);
   // `first_stage` replaces the vertex shader.
   VkPipeline make_graphics_pipeline(const target &on,
                                     const VkPipelineShaderStageCreateInfo *first_stage = nullptr);
   VkSemaphore make_timeline_semaphore();
   VkQueryPool make_timestamps(uint32_t count);

   void begin_label(VkCommandBuffer cmd, const char *text) const;
   void end_label(VkCommandBuffer cmd) const { cmd_end_label(cmd); }
   void set_name(VkObjectType type, uint64_t handle, const char *name) const;
   // Binds the compute pipeline, whose dispatches spin for `rounds`.
   void bind_compute(VkCommandBuffer cmd, uint32_t rounds = 1);
   static void barrier(VkCommandBuffer cmd);
   // A barrier and a fill, inside a label if there is one.
   void work(VkCommandBuffer cmd, const char *label = nullptr) const;
   static void begin_pass(VkCommandBuffer cmd, const target &on,
                          VkSubpassContents contents = VK_SUBPASS_CONTENTS_INLINE);

   VkInstance instance;
   VkPhysicalDevice physical;
   VkPhysicalDeviceProperties properties;
   VkDevice device;
   std::vector<queue_info> queues;
   VkQueue queue;
   VkCommandPool pool;
   VkBuffer scratch;
   VkPipelineLayout layout = VK_NULL_HANDLE;
   VkPipeline compute_pipeline = VK_NULL_HANDLE;

private:
   template <typename Info, typename Handle, typename Create>
   Handle make(Create create,
               void(VKAPI_PTR *destroy)(VkDevice, Handle, const VkAllocationCallbacks *),
               const Info &info);
   void create_instance(const vulkan_app_options &options);
   void create_device(const vulkan_app_options &options);
   VkDeviceMemory allocate_memory(const VkMemoryRequirements &needs);
   void make_layout();

   uint32_t target_size;
   VkDescriptorSet descriptors = VK_NULL_HANDLE;
   PFN_vkCmdBeginDebugUtilsLabelEXT cmd_begin_label;
   PFN_vkCmdEndDebugUtilsLabelEXT cmd_end_label;
   std::vector<std::function<void()>> cleanups;
};
