// What the layer costs an application, on whichever GPU is first. Run it under `drvtrace run`: it
// makes one device without the layer and some with it, and takes turns between them.
#include "vulkan_app.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>

namespace {

using recorder = std::function<void(VkCommandBuffer)>;

struct cost {
   double record_ns;
   double submit_ns;
   double gpu_ns;
};

double
now_ns()
{
   return double(std::chrono::steady_clock::now().time_since_epoch().count());
}

#define LOAD(name) const PFN_##name name = VK_DEVICE_PROC(app, name)

// Entry points come from the device, as an engine's do, so that no trampoline hides our share.
class subject {
public:
   explicit subject(uint32_t size) : app({.host_query_reset = true, .target_size = size})
   {
      app.bind_compute(app.begin(cmd));
      vkEndCommandBuffer(cmd);
   }

   cost measure(const recorder &commands)
   {
      vkResetQueryPool(app.device, queries, 0, query_count);
      const double start = now_ns();
      app.begin(cmd, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
      vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 0);
      commands(cmd);
      vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 1);
      vkEndCommandBuffer(cmd);
      const double recorded = now_ns();
      app.submit({cmd});
      const double submitted = now_ns();
      VK_CHECK(vkQueueWaitIdle(app.queue));
      uint64_t ticks[2];
      VK_CHECK(vkGetQueryPoolResults(app.device, queries, 0, 2, sizeof(ticks), ticks,
                                     sizeof(*ticks), VK_QUERY_RESULT_64_BIT));
      return {recorded - start, submitted - recorded,
              double(ticks[1] - ticks[0]) * app.properties.limits.timestampPeriod};
   }

   recorder passes(int count, int draws, uint32_t rounds, bool by_hand = false)
   {
      return [=, this](VkCommandBuffer) {
         for (int pass = 0; pass < count; pass++) {
            app.begin_pass(cmd, target);
            vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
            for (int draw = 0; draw < draws; draw++) {
               vkCmdPushConstants(cmd, app.layout, stages, 0, sizeof(rounds), &rounds);
               vkCmdDraw(cmd, 3, 1, 0, 0);
            }
            vkCmdNextSubpass(cmd, VK_SUBPASS_CONTENTS_INLINE);
            vkCmdEndRenderPass(cmd);
            if (by_hand)
               vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 + pass);
         }
      };
   }

   // `by_hand` puts two timestamps around each dispatch (1), and each barrier too (2), as zones
   // would.
   recorder dispatches(int count, uint32_t rounds, bool dependent, int by_hand = 0)
   {
      return [=, this](VkCommandBuffer) {
         uint32_t query = 2;
         const auto timestamp = [&](int level) {
            if (by_hand >= level)
               vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, query++);
         };
         app.bind_compute(cmd, rounds);
         for (int i = 0; i < count; i++) {
            timestamp(1);
            vkCmdDispatch(cmd, groups, 1, 1);
            timestamp(1);
            timestamp(2);
            if (dependent)
               vkCmdPipelineBarrier(cmd, compute, compute, 0, 1, &written, 0, nullptr, 0, nullptr);
            timestamp(2);
         }
      };
   }

   recorder labels(int count)
   {
      return [=, this](VkCommandBuffer) {
         app.bind_compute(cmd);
         for (int i = 0; i < count; i++) {
            app.begin_label(cmd, "a label of some length");
            vkCmdDispatch(cmd, 1, 1, 1);
            app.end_label(cmd);
         }
      };
   }

   vulkan_app app;
   const bool software = app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;

private:
   static constexpr uint32_t query_count = 8192;
   static constexpr VkShaderStageFlags stages =
      VK_SHADER_STAGE_COMPUTE_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;
   static constexpr VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
   static constexpr VkMemoryBarrier written = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                               VK_ACCESS_SHADER_WRITE_BIT,
                                               VK_ACCESS_SHADER_WRITE_BIT};

   const uint32_t groups = software ? 1 : 256;
   const vulkan_app::target target = app.make_target();
   VkPipeline pipeline = app.make_graphics_pipeline(target);
   VkQueryPool queries = app.make_timestamps(query_count);
   VkCommandBuffer cmd = app.allocate();
   LOAD(vkCmdDraw);
   LOAD(vkCmdDispatch);
   LOAD(vkCmdPushConstants);
   LOAD(vkCmdPipelineBarrier);
   LOAD(vkCmdWriteTimestamp);
};

struct side {
   subject &on;
   recorder commands;
};

// Medians, for each of `count` items.
std::vector<cost>
compare(const std::vector<side> &sides, int count)
{
   constexpr int turns = 41;
   std::vector<std::vector<cost>> samples(sides.size());
   for (int turn = 0; turn < turns; turn++) {
      for (size_t i = 0; i < sides.size(); i++) {
         // Once to warm up, or sides that share a device would warm each other.
         sides[i].on.measure(sides[i].commands);
         samples[i].push_back(sides[i].on.measure(sides[i].commands));
      }
   }
   std::vector<cost> medians;
   for (std::vector<cost> &costs : samples) {
      const auto median = [&](double cost::*field) {
         std::ranges::nth_element(costs, costs.begin() + turns / 2, {}, field);
         return costs[turns / 2].*field;
      };
      medians.push_back({median(&cost::record_ns) / count, median(&cost::submit_ns),
                         median(&cost::gpu_ns) / count});
   }
   return medians;
}

void
row(const char *what, double without, double with)
{
   printf("%-62s %10.1f %10.1f %+10.1f %+8.2f%%\n", what, without, with, with - without,
          100 * (with / without - 1));
}

std::unique_ptr<subject>
make_subject(const char *detail, uint32_t size)
{
   setenv("DRVTRACE", detail ? "1" : "0", true);
   setenv("DRVTRACE_DETAIL", detail ? detail : "", true);
   return std::make_unique<subject>(size);
}

void
run()
{
   const uint32_t size = make_subject(nullptr, 8)->software ? 8 : 128;
   const auto bare = make_subject(nullptr, size), pass = make_subject("pass", size),
              command = make_subject("command", size);
   setenv("MESA_VK_TRACE_TRIGGER", "/nonexistent/trigger", true);
   const auto armed = make_subject("pass", size);
   printf("%-62s %10s %10s %10s\n", bare->app.properties.deviceName, "bare, ns", "traced", "added");
   const auto both = [&](subject &traced, int count, auto make) {
      return compare({{*bare, make(*bare)}, {traced, make(traced)}}, count);
   };

   uint32_t rounds = 1;
   while (bare->measure(bare->passes(20, 25, rounds)).gpu_ns < 20 * 200'000)
      rounds += 1 + rounds / 10;
   auto costs = both(*pass, 20, [&](subject &s) { return s.passes(20, 25, rounds); });
   row("pass detail: GPU time of a pass", costs[0].gpu_ns, costs[1].gpu_ns);
   for (const int passes : {10, 200}) {
      costs = compare({{*bare, bare->passes(passes, 25, 1)},
                       {*pass, pass->passes(passes, 25, 1)},
                       {*bare, bare->passes(passes, 25, 1, true)},
                       {*armed, armed->passes(passes, 25, 1)}},
                      passes);
      printf("%d passes a buffer, of 25 draws and 25 push constants:\n", passes);
      row("   pass detail: recording a pass", costs[0].record_ns, costs[1].record_ns);
      row("   one timestamp a pass, by hand: recording a pass", costs[0].record_ns,
          costs[2].record_ns);
      row("   pass detail: the submit", costs[0].submit_ns, costs[1].submit_ns);
      row("   waiting for a trigger: recording a pass", costs[0].record_ns, costs[3].record_ns);
      row("   waiting for a trigger: the submit", costs[0].submit_ns, costs[3].submit_ns);
   }

   const int count = bare->software ? 500 : 2000;
   costs = both(*pass, count, [&](subject &s) { return s.dispatches(count, 1, false); });
   row("pass detail: recording a dispatch", costs[0].record_ns, costs[1].record_ns);
   row("pass detail: GPU time of an independent dispatch", costs[0].gpu_ns, costs[1].gpu_ns);
   costs = both(*pass, count, [&](subject &s) { return s.labels(count); });
   row("pass detail: recording a labelled dispatch", costs[0].record_ns, costs[1].record_ns);

   for (const uint32_t spin : {1, 1000}) {
      costs = compare({{*bare, bare->dispatches(count, spin, true)},
                       {*command, command->dispatches(count, spin, true)},
                       {*bare, bare->dispatches(count, spin, true, 1)},
                       {*bare, bare->dispatches(count, spin, true, 2)}},
                      count);
      printf("%s dispatches, each with a barrier:\n", spin == 1 ? "tiny" : "longer");
      row("   command detail: recording", costs[0].record_ns, costs[1].record_ns);
      row("   command detail: GPU time", costs[0].gpu_ns, costs[1].gpu_ns);
      row("   two timestamps a dispatch, by hand: GPU time", costs[0].gpu_ns, costs[2].gpu_ns);
      row("   two for each barrier as well: GPU time", costs[0].gpu_ns, costs[3].gpu_ns);
   }
}

} // namespace

int
main()
try {
   char folder[] = "/tmp/drvtrace-bench-XXXXXX";
   if (!mkdtemp(folder))
      return 1;
   setenv("DRVTRACE_DIR", folder, true);
   setenv("MESA_VK_TRACE", "perfetto", true);
   run();
   std::filesystem::remove_all(folder);
} catch (const std::exception &error) {
   puts(error.what());
   return 1;
}
