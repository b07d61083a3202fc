// A GPU that runs thread trace packets. It shares no table with the library, so that a wrong
// register shows up as a fault or as missing data.
#pragma once

#include "drvtrace/sqtt.h"

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

// A chip with two full shader arrays in each engine, less those in `fused_off`.
drvtrace_amd_chip fake_chip(uint32_t gfx_level, uint32_t engines, uint32_t fused_off = 0);

class fake_gpu {
public:
   explicit fake_gpu(const drvtrace_amd_chip &chip);
   drvtrace_sqtt_params params();

   struct queue {
      bool compute = false;
      bool paused = false;
      std::deque<std::vector<uint32_t>> waiting = {};
      uint64_t submitted = 0;
   };
   queue graphics, compute = {.compute = true};

   // Runs packets as the application's.
   void run(queue &target, std::span<const uint32_t> words);
   void pause(queue &target, bool paused);

   // Guards all that follows.
   std::recursive_mutex mutex;

   // What an engine's trace starts with. The dwords of every marker follow.
   std::function<std::string(uint32_t se)> tokens = [](uint32_t) { return std::string(); };
   // Replaces the write pointers, if set.
   uint32_t forced_write_pointer = 0;
   // The calls that fail, counting from 0.
   std::function<bool(unsigned)> allocation_fails, submit_fails;
   bool lost = false;

   // What would hang or corrupt a real GPU.
   std::vector<std::string> faults;
   unsigned allocations = 0, submits = 0, traces = 0, profiling = 0;
   drvtrace_sqtt_pstate pstate = DRVTRACE_SQTT_PSTATE_NONE, traced_pstate = pstate;
   std::map<uint64_t, std::pair<std::unique_ptr<char[]>, uint64_t>> buffers; // by address
   bool is_tracing() const;
   uint32_t read(uint32_t se, uint32_t offset) { return engines[se].registers[offset]; }

private:
   struct engine {
      std::map<uint32_t, uint32_t> registers;
      bool enabled = false;
      std::string trace;
   };

   uint64_t enqueue(queue &target, std::vector<uint32_t> words);
   void drain(queue &target);
   void execute(const queue &target, uint32_t opcode, std::span<const uint32_t> body);
   void write_register(const queue &target, uint32_t offset, uint32_t value);
   uint32_t read_register(uint32_t offset);
   engine &selected_engine();
   void start();
   void finish(engine &unit);
   char *memory(uint64_t va, uint64_t size);

   const drvtrace_amd_chip chip;
   const struct register_map &map;
   std::vector<engine> engines;
   uint32_t index = 0xe0000000;
   bool started = false, idle = false;
   uint64_t next_va = 0x800100200000, ticks = 1000;
};
