// Scenarios about processes, frames and devices.
#include "scenario.hpp"

#include <cstdio>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

void
mark(const vulkan_app &app, const char *text)
{
   const VkDebugUtilsLabelEXT label = {VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, text};
   VK_DEVICE_PROC(app, vkQueueInsertDebugUtilsLabelEXT)(app.queue, &label);
}

} // namespace

SCENARIO(nothing)
{
   const vulkan_app app;
}

SCENARIO(exit_with_nothing_destroyed)
{
   const vulkan_app app;
   app.submit_and_wait({labelled(app, "last")});
   exit(0);
}

SCENARIO(fork)
{
   // A driver's own exit handlers may hang in a child. So let it register them first, without the
   // layer, and end the child after the layer's have run.
   static const pid_t parent = getpid();
   setenv("DRVTRACE", "0", true);
   const vulkan_app untraced;
   untraced.submit_and_wait({labelled(untraced, "untraced")});
   setenv("DRVTRACE", "1", true);
   atexit([] {
      if (getpid() != parent)
         _exit(0);
   });

   const vulkan_app app;
   app.submit_and_wait({labelled(app, "before")});
   const pid_t child = fork();
   if (child == 0)
      exit(0);
   int status = -1;
   waitpid(child, &status, 0);
   VK_CHECK(status == 0 ? VK_SUCCESS : VK_ERROR_UNKNOWN);
   app.submit_and_wait({labelled(app, "after")});
}

SCENARIO(two_devices)
{
   const vulkan_app first, second;
   first.submit_and_wait({labelled(first, "first")});
   second.submit_and_wait({labelled(second, "second")});
}

SCENARIO(amd_frames)
{
   const vulkan_app app;
   for (int frame = 0; frame < 6; frame++) {
      mark(app, "AmdFrameBegin");
      VkCommandBuffer cmd = labelled(app, ("frame " + std::to_string(frame)).c_str());
      app.submit_and_wait({cmd});
      app.submit_and_wait({cmd});
      mark(app, "AmdFrameEnd");
   }
}

SCENARIO(frame_boundaries)
{
   const vulkan_app app;
   const struct {
      int type = 1000375001;
      const void *next = nullptr;
      VkFlags flags = 1;
      uint64_t rest[8] = {};
   } frame_end;
   for (int frame = 0; frame < 6; frame++) {
      VkCommandBuffer cmd = labelled(app, ("frame " + std::to_string(frame)).c_str());
      app.submit_and_wait({cmd});
      const VkSubmitInfo last = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                 .pNext = &frame_end,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &cmd};
      VK_CHECK(vkQueueSubmit(app.queue, 1, &last, VK_NULL_HANDLE));
      VK_CHECK(vkQueueWaitIdle(app.queue));
   }
}

// Submits until its input ends.
SCENARIO(until_told)
{
   const vulkan_app app;
   VkCommandBuffer cmd = labelled(app, "step");
   std::cout << "ready " << getpid() << std::endl;
   const std::jthread submitter([&](const std::stop_token &stop) {
      for (; !stop.stop_requested(); usleep(2000))
         app.submit_and_wait({cmd});
   });
   std::cin.ignore(1 << 20);
}

SCENARIO(what_it_sees)
{
   const vulkan_app app;
   for (const char *name : {"vkCmdDraw", "vkCmdDispatch", "vkQueueSubmit", "vkCreateBuffer",
                            "vkBeginCommandBuffer", "vkCmdTraceRaysKHR", "vkNoSuchCommand"}) {
      Dl_info found = {.dli_fname = "null"};
      if (const auto function = vkGetDeviceProcAddr(app.device, name))
         dladdr(reinterpret_cast<void *>(function), &found);
      std::cout << name << ' ' << std::filesystem::path(found.dli_fname).filename().string()
                << '\n';
   }
   const char *modes = getenv("MESA_VK_TRACE");
   std::cout << "modes " << (modes ? modes : "unset") << '\n';
   int ours = 0;
   for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(task.path() / "comm") >> name;
      ours += name.starts_with("drvtrace");
   }
   std::cout << "threads " << ours << '\n';
}

// Eight threads make and destroy instances and devices, while the trigger fires.
SCENARIO(churn)
{
   std::vector<std::jthread> threads(8);
   for (std::jthread &thread : threads) {
      thread = std::jthread([] {
         for (int round = 0; round < 4; round++) {
            const vulkan_app app;
            VkCommandBuffer cmd = labelled(app, "churn");
            for (int i = 0; i < 4; i++) {
               std::ofstream trigger("trigger");
               app.submit_and_wait({cmd});
            }
         }
      });
   }
}

SCENARIO(lost_device)
{
   const vulkan_app app;
   app.submit_and_wait({labelled(app, "fine")});
   usleep(100'000);
   std::ofstream lose_it("device-is-lost");
   app.submit({labelled(app, "doomed")});
   std::cout << vkQueueWaitIdle(app.queue) << std::endl;
}

int
main(int argc, char **argv)
try {
   scenarios().at(argc == 2 ? argv[1] : "")();
} catch (const std::exception &error) {
   fprintf(stderr, "usage: scenario NAME (%s)\n", error.what());
   return 2;
}
