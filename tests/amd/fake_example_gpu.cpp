// The examples' GPU, faked: a GFX11 chip with six engines. If FAKE_GPU_TOKENS is set, each engine's
// trace starts with the file of that name, plus the engine's number and ".sqtt".
#include "../../docs/examples/amd/gpu.h"
#include "fake_gpu.hpp"

#include <fstream>
#include <iostream>
#include <optional>

static std::optional<fake_gpu> gpu;

void *
gpu_open(drvtrace_sqtt_params *params, drvtrace_sqtt_queue_type type)
{
   gpu.emplace(fake_chip(DRVTRACE_GFX11, 6));
   if (const char *stem = getenv("FAKE_GPU_TOKENS")) {
      gpu->tokens = [stem](uint32_t se) {
         std::ifstream file(stem + std::to_string(se) + ".sqtt");
         return std::string(std::istreambuf_iterator<char>(file), {});
      };
   }
   params->chip = gpu->params().chip;
   params->winsys = gpu->params().winsys;
   return type == DRVTRACE_SQTT_QUEUE_COMPUTE ? &gpu->compute : &gpu->graphics;
}

void
gpu_close()
{
   for (const std::string &fault : gpu->faults)
      std::cerr << "GPU fault: " << fault << '\n';
   if (!gpu->faults.empty() || gpu->is_tracing() || !gpu->buffers.empty() || gpu->profiling)
      abort();
}
