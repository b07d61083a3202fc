// random_program SEED [N]: records and submits random, valid command buffers on the fake device,
// and prints each label's true duration as it runs. With N, the device refuses the timer's Nth
// request.
#include "fake_vulkan.hpp"

#include <atomic>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <deque>
#include <random>

namespace {

using namespace fake_vulkan;

class program {
public:
   program(drvtrace_vk_timer *timer, unsigned seed) : timer(timer), random(seed) {}

   // A batch, submitted twice. Its labels and suspended passes may cross its buffers.
   void submit_batch(drvtrace_session *session, queue &on, bool is_protected)
   {
      family = on.state.family;
      this->is_protected = is_protected;
      std::vector<VkCommandBuffer> handles;
      const bool repeat = chance(4);
      const VkCommandBufferUsageFlags usage = repeat ? simultaneous : 0;
      for (unsigned left = 1 + random() % 4; left--;) {
         command_buffer &cmd = begin(VK_COMMAND_BUFFER_LEVEL_PRIMARY, usage, 0);
         fill(cmd, open_labels, left == 0, true);
         handles.push_back(cmd.handle());
      }
      for (size_t i = 0, count = handles.size(); repeat && i < count; i++)
         handles.push_back(handles[i]);

      const VkProtectedSubmitInfo guard = {VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO, nullptr,
                                           VK_TRUE};
      const VkSubmitInfo batch = {.pNext = is_protected ? &guard : nullptr,
                                  .commandBufferCount = uint32_t(handles.size()),
                                  .pCommandBuffers = handles.data()};
      for (int time = 0; time < 2; time++) {
         drvtrace_session_submit_begin(session, nullptr);
         drvtrace_vk_queue_submit(timer, submit, on.handle(), 1, &batch, VK_NULL_HANDLE);
         drvtrace_session_submit_end(session, nullptr);
      }
      for (command_buffer &cmd : buffers)
         drvtrace_vk_forget(timer, cmd.handle());
      buffers.clear();
   }

private:
   static constexpr VkCommandBufferUsageFlags simultaneous =
      VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;

   bool chance(unsigned one_in) { return random() % one_in == 0; }

   command_buffer &begin(VkCommandBufferLevel level, VkCommandBufferUsageFlags usage, uint32_t mask)
   {
      command_buffer &cmd = buffers.emplace_back();
      const drvtrace_vk_recording_params params = {
         family, level, usage, mask, is_protected, true, DRVTRACE_VK_REPORTS_ALL_BUT_DRAWS};
      drvtrace_vk_begin_recording(timer, cmd.handle(), &params);
      return cmd;
   }

   void spend(command_buffer &cmd)
   {
      cmd.commands.emplace_back([ticks = 1 + random() % 50](machine &gpu) { gpu.ticks += ticks; });
   }

   void begin_label(command_buffer &cmd, unsigned &open)
   {
      const std::string name = "label " + std::to_string(label_count++);
      drvtrace_vk_begin_label(timer, cmd.handle(), name.c_str());
      cmd.commands.emplace_back([=, this](machine &gpu) { running.emplace_back(name, gpu.ticks); });
      open++;
   }

   void end_label(command_buffer &cmd, unsigned &open)
   {
      drvtrace_vk_end_label(timer, cmd.handle());
      cmd.commands.emplace_back([this](machine &gpu) {
         printf("%s,%" PRIu64 "\n", running.back().first.c_str(),
                gpu.ticks - running.back().second);
         running.pop_back();
      });
      open--;
   }

   void some_label(command_buffer &cmd, unsigned &open)
   {
      open &&chance(2) ? end_label(cmd, open) : begin_label(cmd, open);
   }

   void draws(command_buffer &cmd, unsigned &open)
   {
      for (unsigned left = random() % 5; left--;)
         chance(2) ? spend(cmd) : some_label(cmd, open);
   }

   void secondary(command_buffer &primary, bool in_pass, bool may_suspend)
   {
      const VkCommandBufferUsageFlags usage =
         (chance(4) ? simultaneous : 0) |
         (in_pass ? VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT : 0);
      command_buffer &cmd = begin(VK_COMMAND_BUFFER_LEVEL_SECONDARY, usage, view_mask);
      unsigned open = 0;
      in_pass ? draws(cmd, open) : fill(cmd, open, !may_suspend, false);
      while (open)
         end_label(cmd, open);
      drvtrace_vk_end_recording(timer, cmd.handle());
      VkCommandBuffer handle = cmd.handle();
      drvtrace_vk_execute_commands(timer, execute, primary.handle(), 1, &handle);
   }

   void pass(command_buffer &cmd, unsigned &open, bool suspend, bool is_primary)
   {
      view_mask = suspended ? view_mask : random() % 8;
      const bool only_secondaries = is_primary && chance(3);
      const drvtrace_vk_pass info = {{}, {}, &view_mask, 1, only_secondaries, suspended, suspend};
      drvtrace_vk_begin_pass(timer, cmd.handle(), &info);
      cmd.commands.emplace_back([=, views = std::max(std::popcount(view_mask), 1)](machine &gpu) {
         gpu = {gpu.ticks, uint32_t(views),  true,     only_secondaries,
                false,     gpu.is_protected, gpu.depth};
      });
      for (unsigned left = random() % 3; left--;)
         only_secondaries ? secondary(cmd, true, false) : draws(cmd, open);
      drvtrace_vk_end_pass(timer, cmd.handle());
      cmd.commands.emplace_back([=](machine &gpu) {
         gpu = {gpu.ticks, 1, false, false, suspend, gpu.is_protected, gpu.depth};
      });
      drvtrace_vk_pass_ended(timer, cmd.handle());
      suspended = suspend;
   }

   void fill(command_buffer &cmd, unsigned &open, bool is_last, bool is_primary)
   {
      for (unsigned left = random() % 10; left--;) {
         const unsigned kind = random() % 8;
         if (kind < 3) {
            some_label(cmd, open);
         } else if (kind == 3 && is_primary) {
            secondary(cmd, false, true);
         } else if (family == graphics && (kind == 4 || suspended)) {
            pass(cmd, open, chance(2), is_primary);
         } else {
            drvtrace_vk_work(timer, cmd.handle());
            spend(cmd);
         }
      }
      if (is_last && suspended)
         pass(cmd, open, false, is_primary);
      while (is_last && open)
         end_label(cmd, open);
   }

   drvtrace_vk_timer *timer;
   std::mt19937 random;
   std::deque<command_buffer> buffers;
   std::vector<std::pair<std::string, uint64_t>> running;
   uint32_t family = graphics;
   uint32_t view_mask = 0;
   unsigned label_count = 0;
   unsigned open_labels = 0;
   bool suspended = false;
   bool is_protected = false;
};

std::atomic<long> requests_until_refusal;

} // namespace

int
main(int argc, char **argv)
{
   const unsigned seed = strtoul(argv[1], nullptr, 10);
   requests_until_refusal = argc > 2 ? strtol(argv[2], nullptr, 10) : 0;
   refuses = [] { return --requests_until_refusal == 0; };

   drvtrace_session *session = drvtrace_session_create(nullptr);
   const drvtrace_timeline_params timeline_params = {};
   const drvtrace_vk_timer_params params = timer_params();
   drvtrace_vk_timer *timer = drvtrace_vk_timer_create(
      session, drvtrace_timeline_create(session, &timeline_params), &params);
   // An odd seed has two queues in the graphics family.
   std::vector<queue> queues(2 + seed % 2);
   queues[1].state.family = transfer_only;
   for (queue &entry : queues)
      drvtrace_vk_add_queue(timer, entry.handle(), entry.state.family);
   drvtrace_session_start(session);

   program random_program(timer, seed);
   for (size_t batch = 0; batch < 60; batch++)
      random_program.submit_batch(session, queues[batch % queues.size()], batch % 19 == 18);
   drvtrace_session_destroy(session);

   for (const std::string &breach : breaches)
      fprintf(stderr, "breach: %s\n", breach.c_str());
   return live_objects != 0;
}
