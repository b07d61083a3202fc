#include "vulkan_app.hpp"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "cover.vert.h"
#include "spin.comp.h"
#include "spin.frag.h"

namespace {

constexpr VkFormat color_format = VK_FORMAT_R8G8B8A8_UNORM;
constexpr VkShaderStageFlags spinning_stages =
   VK_SHADER_STAGE_COMPUTE_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;

} // namespace

void
vulkan_app::check(VkResult result, const char *call)
{
   if (result != VK_SUCCESS) {
      fprintf(stderr, "%s gave %d\n", call, result);
      exit(1);
   }
}

template <typename Info, typename Handle, typename Create>
Handle
vulkan_app::make(Create create,
                 void(VKAPI_PTR *destroy)(VkDevice, Handle, const VkAllocationCallbacks *),
                 const Info &info)
{
   Handle handle;
   VK_CHECK(create(device, &info, nullptr, &handle));
   cleanups.emplace_back([=, this] { destroy(device, handle, nullptr); });
   return handle;
}

VkInstance
vulkan_app::make_instance(uint32_t api_version)
{
   std::vector<std::string> layers;
   const char *wanted = getenv("TEST_LAYERS");
   std::istringstream list(wanted ? wanted : "");
   for (std::string name; std::getline(list, name, ':');)
      layers.push_back(name);
   std::vector<const char *> names(layers.size());
   for (size_t i = 0; i < layers.size(); i++)
      names[i] = layers[i].c_str();

   const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
   const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                          .apiVersion = api_version};
   const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      nullptr,
                                      0,
                                      &application,
                                      uint32_t(names.size()),
                                      names.data(),
                                      1,
                                      &extension};
   VkInstance created;
   VK_CHECK(vkCreateInstance(&info, nullptr, &created));
   return created;
}

void
vulkan_app::create_instance(const vulkan_app_options &options)
{
   instance = make_instance(options.api_version);
   uint32_t count = 1;
   check(vkEnumeratePhysicalDevices(instance, &count, &physical) >= 0 && count ? VK_SUCCESS
                                                                               : VK_ERROR_UNKNOWN,
         "vkEnumeratePhysicalDevices");
   vkGetPhysicalDeviceProperties(physical, &properties);
}

void
vulkan_app::create_device(const vulkan_app_options &options)
{
   uint32_t count = 0;
   vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
   std::vector<VkQueueFamilyProperties> families(count);
   vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
   // quirks_layer.c may add one, at the end.
   count -= families.back().queueCount == 0;
   const float priority = 1;
   std::vector<VkDeviceQueueCreateInfo> wanted(options.every_queue ? count : 1);
   for (uint32_t family = 0; family < wanted.size(); family++)
      wanted[family] = {
         VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};

   VkPhysicalDeviceVulkan13Features v13 = {.sType =
                                              VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                           .pNext = options.more_features,
                                           .synchronization2 = VK_TRUE,
                                           .dynamicRendering = VK_TRUE};
   VkPhysicalDeviceVulkan12Features v12 = {.sType =
                                              VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                           .pNext = &v13,
                                           .hostQueryReset = options.host_query_reset,
                                           .timelineSemaphore = VK_TRUE,
                                           .bufferDeviceAddress = options.more_features != nullptr};
   const VkPhysicalDeviceVulkan11Features v11 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
      .pNext = &v12,
      .multiview = VK_TRUE};
   const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = options.api_version >= VK_API_VERSION_1_3 ? &v11 : nullptr,
      .queueCreateInfoCount = uint32_t(wanted.size()),
      .pQueueCreateInfos = wanted.data(),
      .enabledExtensionCount = uint32_t(options.extensions.size()),
      .ppEnabledExtensionNames = options.extensions.data(),
   };
   VK_CHECK(vkCreateDevice(physical, &info, nullptr, &device));
   check(v11.pNext == &v12 && v12.hostQueryReset == options.host_query_reset ? VK_SUCCESS
                                                                             : VK_ERROR_UNKNOWN,
         "leaving the create-info alone");

   for (uint32_t family = 0; family < wanted.size(); family++) {
      vkGetDeviceQueue(device, family, 0, &queue);
      queues.push_back({queue, family, families[family]});
   }
   queue = queues[0].handle;
}

vulkan_app::vulkan_app(const vulkan_app_options &options) : target_size(options.target_size)
{
   create_instance(options);
   create_device(options);
   cmd_begin_label = VK_DEVICE_PROC(*this, vkCmdBeginDebugUtilsLabelEXT);
   cmd_end_label = VK_DEVICE_PROC(*this, vkCmdEndDebugUtilsLabelEXT);
   pool = make_pool();
   scratch = make_buffer(1 << 16);
}

vulkan_app::~vulkan_app()
{
   vkDeviceWaitIdle(device);
   for (size_t i = cleanups.size(); i--;)
      cleanups[i]();
   vkDestroyDevice(device, nullptr);
   vkDestroyInstance(instance, nullptr);
}

VkCommandPool
vulkan_app::make_pool(uint32_t family)
{
   return make(vkCreateCommandPool, vkDestroyCommandPool,
               VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family});
}

VkCommandBuffer
vulkan_app::allocate(VkCommandBufferLevel level, VkCommandPool from) const
{
   const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             nullptr, from ? from : pool, level, 1};
   VkCommandBuffer cmd;
   VK_CHECK(vkAllocateCommandBuffers(device, &info, &cmd));
   return cmd;
}

VkCommandBuffer
vulkan_app::begin(VkCommandBuffer cmd, VkCommandBufferUsageFlags usage,
                  const VkCommandBufferInheritanceInfo *inheritance)
{
   const VkCommandBufferInheritanceInfo nothing = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
   const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                          usage, inheritance ? inheritance : &nothing};
   VK_CHECK(vkBeginCommandBuffer(cmd, &info));
   return cmd;
}

void
vulkan_app::submit(const std::vector<VkCommandBuffer> &buffers, VkQueue on) const
{
   const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = uint32_t(buffers.size()),
                              .pCommandBuffers = buffers.data()};
   VK_CHECK(vkQueueSubmit(on ? on : queue, 1, &info, VK_NULL_HANDLE));
}

void
vulkan_app::submit_and_wait(const std::vector<VkCommandBuffer> &buffers, VkQueue on) const
{
   submit(buffers, on);
   VK_CHECK(vkQueueWaitIdle(on ? on : queue));
}

VkDeviceMemory
vulkan_app::allocate_memory(const VkMemoryRequirements &needs)
{
   VkPhysicalDeviceMemoryProperties memory;
   vkGetPhysicalDeviceMemoryProperties(physical, &memory);
   uint32_t types = needs.memoryTypeBits;
   for (uint32_t type = 0; type < memory.memoryTypeCount; type++) {
      if (!(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
         types &= ~(1u << type);
   }
   return make(vkAllocateMemory, vkFreeMemory,
               VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                    uint32_t(std::countr_zero(types))});
}

VkBuffer
vulkan_app::make_buffer(VkDeviceSize size)
{
   constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
   VkBuffer buffer =
      make(vkCreateBuffer, vkDestroyBuffer,
           VkBufferCreateInfo{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, usage});
   VkMemoryRequirements needs;
   vkGetBufferMemoryRequirements(device, buffer, &needs);
   VK_CHECK(vkBindBufferMemory(device, buffer, allocate_memory(needs), 0));
   return buffer;
}

vulkan_app::target
vulkan_app::make_target(uint32_t view_mask)
{
   target result = {.extent = {target_size, target_size}};
   VkImage image = make(vkCreateImage, vkDestroyImage,
                        VkImageCreateInfo{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                          nullptr,
                                          0,
                                          VK_IMAGE_TYPE_2D,
                                          color_format,
                                          {target_size, target_size, 1},
                                          1,
                                          3,
                                          VK_SAMPLE_COUNT_1_BIT,
                                          VK_IMAGE_TILING_OPTIMAL,
                                          VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT});
   VkMemoryRequirements needs;
   vkGetImageMemoryRequirements(device, image, &needs);
   VK_CHECK(vkBindImageMemory(device, image, allocate_memory(needs), 0));
   result.view = make(vkCreateImageView, vkDestroyImageView,
                      VkImageViewCreateInfo{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                            nullptr,
                                            0,
                                            image,
                                            VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                            color_format,
                                            {},
                                            {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 3}});

   const VkAttachmentDescription attachment = {0,
                                               color_format,
                                               VK_SAMPLE_COUNT_1_BIT,
                                               VK_ATTACHMENT_LOAD_OP_CLEAR,
                                               VK_ATTACHMENT_STORE_OP_STORE,
                                               VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                               VK_ATTACHMENT_STORE_OP_DONT_CARE,
                                               VK_IMAGE_LAYOUT_UNDEFINED,
                                               VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
   const VkAttachmentReference color = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
   const VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &color};
   const VkSubpassDescription subpasses[] = {subpass, subpass};
   constexpr VkPipelineStageFlags output = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
   constexpr VkAccessFlags access =
      VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
   const VkSubpassDependency dependencies[] = {
      {VK_SUBPASS_EXTERNAL, 0, output, output, access, access},
      {0, 1, output, output, access, access}};
   // The second subpass has more views than the first.
   const uint32_t masks[] = {view_mask, 0b111};
   const VkRenderPassMultiviewCreateInfo multiview = {
      VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO, nullptr, 2, masks};
   result.pass = make(vkCreateRenderPass, vkDestroyRenderPass,
                      VkRenderPassCreateInfo{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                             view_mask ? &multiview : nullptr, 0, 1, &attachment, 2,
                                             subpasses, 2, dependencies});
   result.framebuffer =
      make(vkCreateFramebuffer, vkDestroyFramebuffer,
           VkFramebufferCreateInfo{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0,
                                   result.pass, 1, &result.view, target_size, target_size, 1});
   return result;
}

VkPipelineShaderStageCreateInfo
vulkan_app::stage(VkShaderStageFlagBits kind, const uint32_t *code, size_t size)
{
   VkShaderModule module =
      make(vkCreateShaderModule, vkDestroyShaderModule,
           VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, size,
                                    code});
   return {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kind, module, "main"};
}

void
vulkan_app::make_layout()
{
   if (layout)
      return;
   constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
   const VkDescriptorSetLayoutBinding binding = {0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT};
   VkDescriptorSetLayout set_layout =
      make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
           VkDescriptorSetLayoutCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           nullptr, 0, 1, &binding});
   const VkPushConstantRange rounds = {spinning_stages, 0, sizeof(uint32_t)};
   layout = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                 VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr,
                                            0, 1, &set_layout, 1, &rounds});

   const VkDescriptorPoolSize size = {type, 1};
   VkDescriptorPool sets =
      make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
           VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1,
                                      1, &size});
   const VkDescriptorSetAllocateInfo wanted = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, sets, 1, &set_layout};
   VK_CHECK(vkAllocateDescriptorSets(device, &wanted, &descriptors));
   const VkDescriptorBufferInfo buffer = {scratch, 0, VK_WHOLE_SIZE};
   const VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       nullptr,
                                       descriptors,
                                       0,
                                       0,
                                       1,
                                       type,
                                       nullptr,
                                       &buffer};
   vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
}

VkPipeline
vulkan_app::make_graphics_pipeline(const target &on,
                                   const VkPipelineShaderStageCreateInfo *first_stage)
{
   make_layout();
   const VkPipelineShaderStageCreateInfo stages[] = {
      first_stage ? *first_stage
                  : stage(VK_SHADER_STAGE_VERTEX_BIT, cover_vert, sizeof(cover_vert)),
      stage(VK_SHADER_STAGE_FRAGMENT_BIT, spin_frag, sizeof(spin_frag))};
   const VkPipelineVertexInputStateCreateInfo input = {
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
   const VkPipelineInputAssemblyStateCreateInfo assembly = {
      VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0,
      VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
   const VkViewport viewport = {0, 0, float(target_size), float(target_size), 0, 1};
   const VkRect2D scissor = {{}, on.extent};
   const VkPipelineViewportStateCreateInfo viewports = {
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
   const VkPipelineRasterizationStateCreateInfo raster = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
   const VkPipelineMultisampleStateCreateInfo samples = {
      VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
   const VkPipelineColorBlendAttachmentState written = {.colorWriteMask = 0xf};
   const VkPipelineColorBlendStateCreateInfo blend = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = 1,
      .pAttachments = &written};
   const auto create = [](VkDevice owner, auto *info, auto allocator, VkPipeline *pipeline) {
      return vkCreateGraphicsPipelines(owner, VK_NULL_HANDLE, 1, info, allocator, pipeline);
   };
   return make(create, vkDestroyPipeline,
               VkGraphicsPipelineCreateInfo{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                            nullptr, 0, 2, stages, &input, &assembly, nullptr,
                                            &viewports, &raster, &samples, nullptr, &blend, nullptr,
                                            layout, on.pass});
}

VkSemaphore
vulkan_app::make_timeline_semaphore()
{
   const VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                           VK_SEMAPHORE_TYPE_TIMELINE};
   return make(vkCreateSemaphore, vkDestroySemaphore,
               VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
}

VkQueryPool
vulkan_app::make_timestamps(uint32_t count)
{
   return make(vkCreateQueryPool, vkDestroyQueryPool,
               VkQueryPoolCreateInfo{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                     VK_QUERY_TYPE_TIMESTAMP, count});
}

void
vulkan_app::begin_label(VkCommandBuffer cmd, const char *text) const
{
   const VkDebugUtilsLabelEXT label = {VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, text};
   cmd_begin_label(cmd, &label);
}

void
vulkan_app::set_name(VkObjectType type, uint64_t handle, const char *name) const
{
   const VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                               nullptr, type, handle, name};
   VK_CHECK(VK_DEVICE_PROC(*this, vkSetDebugUtilsObjectNameEXT)(device, &info));
}

void
vulkan_app::bind_compute(VkCommandBuffer cmd, uint32_t rounds)
{
   make_layout();
   const auto create = [](VkDevice owner, auto *info, auto allocator, VkPipeline *pipeline) {
      return vkCreateComputePipelines(owner, VK_NULL_HANDLE, 1, info, allocator, pipeline);
   };
   if (!compute_pipeline) {
      compute_pipeline =
         make(create, vkDestroyPipeline,
              VkComputePipelineCreateInfo{
                 VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0,
                 stage(VK_SHADER_STAGE_COMPUTE_BIT, spin_comp, sizeof(spin_comp)), layout});
      set_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)compute_pipeline, "spin");
   }
   vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, compute_pipeline);
   vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &descriptors, 0,
                           nullptr);
   vkCmdPushConstants(cmd, layout, spinning_stages, 0, sizeof(rounds), &rounds);
}

void
vulkan_app::barrier(VkCommandBuffer cmd)
{
   const VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
   vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                        0, 1, &all, 0, nullptr, 0, nullptr);
}

void
vulkan_app::work(VkCommandBuffer cmd, const char *label) const
{
   if (label)
      begin_label(cmd, label);
   barrier(cmd);
   vkCmdFillBuffer(cmd, scratch, 0, VK_WHOLE_SIZE, 7);
   if (label)
      end_label(cmd);
}

void
vulkan_app::begin_pass(VkCommandBuffer cmd, const target &on, VkSubpassContents contents)
{
   const VkClearValue black = {};
   const VkRenderPassBeginInfo info = {VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                       nullptr,
                                       on.pass,
                                       on.framebuffer,
                                       {{}, on.extent},
                                       1,
                                       &black};
   vkCmdBeginRenderPass(cmd, &info, contents);
}
