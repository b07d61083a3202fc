// Scenarios about how command buffers are recorded and submitted.
#include "scenario.hpp"

#include <cstdio>
#include <thread>
#include <unistd.h>

SCENARIO(resubmit)
{
   const vulkan_app app({.api_version = VK_API_VERSION_1_0});
   labelled(app, "never submitted");
   VkCommandBuffer cmd = labelled(app, "again");
   for (int i = 0; i < 1000; i++)
      app.submit_and_wait({cmd});
   record(cmd, 0, [&](VkCommandBuffer) { app.work(cmd, "recorded anew"); });
   app.submit_and_wait({cmd});
   vkFreeCommandBuffers(app.device, app.pool, 1, &cmd);
}

SCENARIO(simultaneous)
{
   const vulkan_app app;
   VkCommandBuffer cmd = labelled(app, "at once", simultaneous),
                   other = labelled(app, "between", simultaneous);
   for (int i = 0; i < 10; i++)
      app.submit({cmd, other, cmd, cmd});
}

SCENARIO(secondaries)
{
   vulkan_app app;
   const vulkan_app::target target = app.make_target();
   VkCommandBuffer outside = labelled(app, "outside", 0, secondary);
   VkCommandBuffer twice = labelled(app, "twice", simultaneous, secondary);
   const VkCommandBufferInheritanceInfo inherited = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, nullptr, target.pass};
   const auto inside = [&] {
      return record(
         app.allocate(secondary), VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
         [&](VkCommandBuffer cmd) {
            app.begin_label(cmd, "inside");
            app.end_label(cmd);
         },
         &inherited);
   };
   const VkCommandBuffer before[] = {outside, twice, twice}, within[] = {inside(), inside()};
   VkCommandBuffer primary = record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      vkCmdExecuteCommands(cmd, 3, before);
      app.begin_pass(cmd, target, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
      vkCmdExecuteCommands(cmd, 2, within);
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
      vkCmdEndRenderPass(cmd);
   });
   app.submit_and_wait({primary});
   app.submit_and_wait({primary});
}

SCENARIO(crossing_labels)
{
   const vulkan_app app;
   const auto queue_label = [&](const char *text) {
      const VkDebugUtilsLabelEXT label = {VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, text};
      VK_DEVICE_PROC(app, vkQueueBeginDebugUtilsLabelEXT)(app.queue, &label);
   };
   const auto opens = [&](const char *text) {
      return record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
         app.begin_label(cmd, text);
         app.work(cmd);
      });
   };
   const auto closes = [&] {
      return record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
         app.work(cmd);
         app.end_label(cmd);
      });
   };
   queue_label("on the queue");
   app.submit({opens("across submits")});
   app.submit({opens("across buffers"), closes()});
   app.submit({closes()});
   VK_DEVICE_PROC(app, vkQueueEndDebugUtilsLabelEXT)(app.queue);
   queue_label("empty");
   VK_DEVICE_PROC(app, vkQueueEndDebugUtilsLabelEXT)(app.queue);
   app.submit(
      {labelled(app, ("a \"long\" label\n%s \xf0\x9f\x8e\xae" + std::string(1000, 'x')).c_str())});
}

SCENARIO(stray_end)
{
   const vulkan_app app;
   app.submit({record(app.allocate(), 0, [&](VkCommandBuffer cmd) { app.end_label(cmd); }),
               labelled(app, "after")});
}

SCENARIO(multiview)
{
   vulkan_app app;
   const vulkan_app::target target = app.make_target(0b101);
   // Enough to cross several blocks of queries, at every alignment.
   const auto labels = [&](VkCommandBuffer cmd, const char *text) {
      for (int i = 0; i < 50; i++) {
         app.begin_label(cmd, text);
         app.end_label(cmd);
      }
   };
   const VkCommandBufferInheritanceInfo inherited = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, nullptr, target.pass, 1};
   VkCommandBuffer inner = record(
      app.allocate(secondary), VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
      [&](VkCommandBuffer cmd) { labels(cmd, "three views"); }, &inherited);
   VkCommandBuffer primary = record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      app.work(cmd, "one view");
      app.begin_pass(cmd, target);
      labels(cmd, "two views");
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
      vkCmdExecuteCommands(cmd, 1, &inner);
      vkCmdEndRenderPass(cmd);
   });
   app.submit_and_wait({primary});
   app.submit_and_wait({primary});
}

// One pass in three buffers, the middle one empty, through the core names or the suffixed ones.
static void
suspend_and_resume(bool suffixed)
{
   const vulkan_app app({.extensions = {VK_KHR_DYNAMIC_RENDERING_EXTENSION_NAME,
                                        VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME}});
   const auto part = [&](VkCommandBuffer cmd, VkRenderingFlags flags) {
      const VkRenderingInfo info = {
         VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, flags, {{}, {32, 32}}, 1};
      (suffixed ? VK_DEVICE_PROC(app, vkCmdBeginRenderingKHR) : vkCmdBeginRendering)(cmd, &info);
      (suffixed ? VK_DEVICE_PROC(app, vkCmdEndRenderingKHR) : vkCmdEndRendering)(cmd);
   };
   const VkCommandBuffer buffers[] = {
      record(app.allocate(), 0,
             [&](VkCommandBuffer cmd) {
                app.work(cmd, "before");
                part(cmd, VK_RENDERING_SUSPENDING_BIT);
                app.begin_label(cmd, "from the gap");
             }),
      record(app.allocate(), 0, [](VkCommandBuffer) {}),
      record(app.allocate(), 0,
             [&](VkCommandBuffer cmd) {
                app.begin_label(cmd, "resumed");
                part(cmd, VK_RENDERING_RESUMING_BIT);
                app.end_label(cmd);
                app.end_label(cmd);
             }),
   };
   std::vector<VkCommandBufferSubmitInfo> infos;
   for (VkCommandBuffer cmd : buffers)
      infos.push_back({VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, cmd});
   const VkSubmitInfo2 batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                                .commandBufferInfoCount = 3,
                                .pCommandBufferInfos = infos.data()};
   VK_CHECK((suffixed ? VK_DEVICE_PROC(app, vkQueueSubmit2KHR)
                      : vkQueueSubmit2)(app.queue, 1, &batch, VK_NULL_HANDLE));
}

SCENARIO(suspended)
{
   suspend_and_resume(false);
}

SCENARIO(suspended_suffixed)
{
   suspend_and_resume(true);
}

SCENARIO(threads)
{
   vulkan_app app;
   std::vector<VkCommandBuffer> buffers(16);
   for (VkCommandBuffer &cmd : buffers)
      cmd = app.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY, app.make_pool());
   for (int round = 0; round < 3; round++) {
      std::vector<std::jthread> threads(buffers.size());
      for (size_t i = 0; i < threads.size(); i++) {
         threads[i] = std::jthread([&, i] {
            record(buffers[i], 0, [&](VkCommandBuffer cmd) {
               for (int label = 0; label < 40; label++)
                  app.work(cmd, ("thread " + std::to_string(i)).c_str());
            });
         });
      }
      threads.clear();
      app.submit_and_wait(buffers);
   }
}

SCENARIO(many_spans)
{
   const vulkan_app app;
   app.submit_and_wait({record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      for (int i = 0; i < 200'000; i++) {
         app.begin_label(cmd, "small");
         vkCmdFillBuffer(cmd, app.scratch, 0, 4, i);
         app.end_label(cmd);
      }
   })});
}

SCENARIO(wait_before_signal)
{
   vulkan_app app;
   VkSemaphore semaphore = app.make_timeline_semaphore();
   for (uint64_t value = 1; value <= 4; value++) {
      VkCommandBuffer cmd = labelled(app, "held back");
      const uint32_t device = 0, mask = 1;
      const VkDeviceGroupSubmitInfo group = {
         VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, nullptr, 1, &device, 1, &mask};
      const VkTimelineSemaphoreSubmitInfo values = {
         VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, &group, 1, &value};
      const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
      const VkSubmitInfo info = {
         VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &semaphore, &stage, 1, &cmd};
      VK_CHECK(vkQueueSubmit(app.queue, 1, &info, VK_NULL_HANDLE));
   }
   usleep(200'000);
   // Each value, since validation 1.3.239 can stall on a signal that passes several waits.
   for (uint64_t value = 1; value <= 4; value++) {
      const VkSemaphoreSignalInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                            semaphore, value};
      VK_CHECK(vkSignalSemaphore(app.device, &signal));
   }
}

// Prints how many queues can copy.
SCENARIO(every_queue)
{
   vulkan_app app({.every_queue = true});
   int used = 0;
   for (const vulkan_app::queue_info &queue : app.queues) {
      if (!(queue.properties.queueFlags &
            (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)))
         continue;
      VkBuffer from = app.make_buffer(1 << 20), to = app.make_buffer(1 << 20);
      VkCommandBuffer cmd =
         app.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY, app.make_pool(queue.family));
      record(cmd, 0, [&](VkCommandBuffer) {
         const VkBufferCopy all = {0, 0, 1 << 20};
         app.barrier(cmd);
         vkCmdCopyBuffer(cmd, from, to, 1, &all);
      });
      for (int i = 0; i < 20; i++)
         app.submit_and_wait({cmd}, queue.handle);
      used++;
   }
   printf("%d\n", used);
}

SCENARIO(commands)
{
   vulkan_app app;
   const vulkan_app::target target = app.make_target();
   VkPipeline pipeline = app.make_graphics_pipeline(target);
   VkBuffer other = app.make_buffer(64);
   VkCommandBuffer cmd = app.allocate();
   app.set_name(VK_OBJECT_TYPE_QUEUE, uintptr_t(app.queue), "main queue");
   app.set_name(VK_OBJECT_TYPE_COMMAND_BUFFER, uintptr_t(cmd), "scene");
   app.set_name(VK_OBJECT_TYPE_RENDER_PASS, (uint64_t)target.pass, "forward");
   app.set_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, "cover");
   record(cmd, 0, [&](VkCommandBuffer) {
      app.bind_compute(cmd);
      vkCmdDispatch(cmd, 4, 2, 1);
      app.barrier(cmd);
      vkCmdDispatch(cmd, 7, 1, 1);
      app.barrier(cmd);
      const VkBufferCopy region = {0, 0, 64};
      vkCmdCopyBuffer(cmd, app.scratch, other, 1, &region);
      app.begin_pass(cmd, target);
      vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
      vkCmdDraw(cmd, 3, 1, 0, 0);
      vkCmdDraw(cmd, 3, 2, 0, 0);
      vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
      vkCmdEndRenderPass(cmd);
   });
   app.submit_and_wait({cmd});
}

// Prints the nanoseconds that its own queries give for each label.
SCENARIO(own_queries)
{
   vulkan_app app;
   // Enough, and long enough, for one to escape the delays of a software driver on a busy machine.
   constexpr uint32_t count = 16;
   const bool software = app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
   VkQueryPool queries = app.make_timestamps(2 * count);
   app.submit_and_wait({record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      vkCmdResetQueryPool(cmd, queries, 0, 2 * count);
      for (uint32_t i = 0; i < count; i++) {
         app.bind_compute(cmd, (i + 1) * (software ? 10'000 : 200'000));
         app.barrier(cmd);
         app.begin_label(cmd, "measured");
         vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 * i);
         vkCmdDispatch(cmd, 32, 1, 1);
         vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 * i + 1);
         app.end_label(cmd);
      }
   })});
   uint64_t ticks[2 * count];
   VK_CHECK(vkGetQueryPoolResults(app.device, queries, 0, 2 * count, sizeof(ticks), ticks,
                                  sizeof(*ticks),
                                  VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
   for (size_t i = 0; i < count; i++)
      printf("%.0f\n",
             double(ticks[2 * i + 1] - ticks[2 * i]) * app.properties.limits.timestampPeriod);
}

// Wrong on purpose: a write after a write with no barrier, and a reset that needs graphics or
// compute.
SCENARIO(mistakes)
{
   vulkan_app app;
   record(app.allocate(), 0, [&](VkCommandBuffer cmd) {
      app.work(cmd);
      vkCmdFillBuffer(cmd, app.scratch, 0, 4, 0);
      vkCmdResetQueryPool(cmd, app.make_timestamps(1), 0, 1);
   });
}
