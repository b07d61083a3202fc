// Random histories on several threads, against a simple model.
#include "traced.hpp"

#include <mutex>
#include <optional>
#include <random>
#include <thread>

namespace {

// Threads take turns at a few handles, so that each soon acts on what another has just done.
struct world {
   struct allocation {
      uint64_t serial, size;
      drvtrace_heap heap;
   };
   struct resource {
      saved_resource expected;
      uint64_t size, allocation = 0, serial = 0;
   };

   void step(const traced &device, std::mt19937 &random);
   void check(const saved_trace &trace) const;

   uint64_t handles;
   std::mutex mutex;
   std::map<uint64_t, allocation> allocations;
   std::map<uint64_t, resource> resources;
   uint64_t made = 0;
};

void
world::step(const traced &device, std::mt19937 &random)
{
   const uint64_t handle = 1 + random() % handles, other = 1 + random() % 8;
   const unsigned action = random() % 16;
   const std::lock_guard lock(mutex);
   const auto found = resources.find(handle);

   if (!allocations.contains(other)) {
      const allocation fresh = {++made, 4096 * (1 + random() % 16), drvtrace_heap(random() % 3)};
      allocations[other] = fresh;
      device.allocate(other, fresh.size, fresh.heap, random() % 2 ? other << 20 : 0);
   } else if (action == 0 && random() % 8 == 0) {
      allocations.erase(other);
      drvtrace_memory_log_free(device.memory, other);
   } else if (found == resources.end()) {
      const auto type = random() % 2 ? DRVTRACE_RESOURCE_BUFFER : DRVTRACE_RESOURCE_IMAGE;
      const resource &fresh = resources[handle] = {{.type = type}, 1 + random() % 2048};
      device.create(handle, fresh.size, type);
   } else if (resource &chosen = found->second; action < 7) {
      chosen.allocation = other;
      chosen.serial = allocations[other].serial;
      chosen.expected.size = chosen.size;
      device.bind(handle, other, random() % 2048);
   } else if (action < 12) {
      chosen.expected.name = action == 7 ? "" : std::to_string(random());
      device.name(handle, chosen.expected.name.c_str());
   } else {
      resources.erase(found);
      device.destroy(handle);
   }
}

void
world::check(const saved_trace &trace) const
{
   std::vector<saved_resource> expected;
   for (const auto &[handle, each] : resources) {
      const auto memory = allocations.find(each.allocation);
      expected.emplace_back(each.expected).bound =
         memory != allocations.end() && memory->second.serial == each.serial;
   }
   std::ranges::sort(expected);
   assert_int_equal(trace.resources.size(), expected.size());
   assert_true(trace.resources == expected);

   uint64_t bytes[3] = {};
   for (const auto &[handle, each] : allocations)
      bytes[each.heap] += each.size;
   assert_int_equal(trace.allocations.size(), allocations.size());
   for (int heap = 0; heap < 3; heap++)
      assert_int_equal(trace.heaps[heap].bytes, bytes[heap]);
}

void
random_histories_match_the_model(void **)
{
   for (unsigned seed = 0; seed < 12; seed++) {
      print_message("seed %u\n", seed);
      const bool capped = seed % 2;
      const traced device(false, capped ? "64K" : "64M");
      // The state of the largest is itself past the cap.
      world model = {.handles = std::array{4u, 300u, 3000u}[seed % 3]};
      for (unsigned round = 0; round < 3; round++) {
         std::vector<std::jthread> threads;
         for (unsigned thread = 0; thread < 4; thread++) {
            threads.emplace_back([&, thread] {
               std::mt19937 random(seed * 100 + round * 10 + thread);
               for (int i = 0; i < 3000; i++)
                  model.step(device, random);
            });
         }
         threads.clear();
         const saved_trace trace = device.capture();
         model.check(trace);
         if (capped && model.handles < 3000)
            assert_in_range(trace.bytes.size(), 1, 64 << 10);
      }
   }
}

// With no lock between them, each thread takes the next step in the life of one handle.
void
a_handle_passes_between_threads(void **)
{
   constexpr unsigned steps = 3 * 10'000;
   const traced device;
   device.allocate(1, 4096);
   std::atomic<unsigned> turn = 0;
   const auto play = [&](unsigned first) {
      for (unsigned step = first; step < steps; step += 2) {
         for (unsigned spins = 0; turn.load(std::memory_order_acquire) != step; spins++) {
            if (spins > 1000)
               turn.wait(step - 1);
         }
         step % 3 == 0   ? device.create(1, 16)
         : step % 3 == 1 ? device.bind(1, 1)
                         : device.destroy(1);
         turn = step + 1; // a weaker store could pass the check for waiters
         turn.notify_one();
      }
   };
   std::thread other(play, 1);
   play(0);
   other.join();

   const saved_trace trace = device.capture();
   assert_int_equal(trace.all<drvtrace::rmv::resource_create>().size(), steps / 3);
   assert_int_equal(trace.all<drvtrace::rmv::resource_bind>().size(), steps / 3);
   assert_int_equal(trace.resources.size(), 0);
}

// With the session's thread stopped, the logging threads have to work off the records themselves.
void
a_flood_loses_nothing(void **)
{
   const traced device(false, "16M");
   device.allocate(1, 4096);
   {
      const std::lock_guard stopped(device.stall);
      std::vector<std::jthread> threads;
      for (uint64_t thread = 0; thread < 4; thread++) {
         threads.emplace_back([&, thread] {
            const std::string name(1000, 'n');
            for (uint64_t handle = 1 + thread; handle <= 12'000; handle += 4) {
               device.create(handle, 16);
               device.name(handle, name.c_str());
               device.bind(handle, 1);
            }
         });
      }
   }
   const saved_trace trace = device.capture();
   assert_int_equal(trace.all<drvtrace::rmv::resource_bind>().size(), 12'000);
   assert_int_equal(std::ranges::count(trace.resources, true, &saved_resource::bound), 12'000);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(random_histories_match_the_model),
      harness_test(a_handle_passes_between_threads),
      harness_test(a_flood_loses_nothing),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
