#include "amd/code_objects.hpp"

#include "util/clock.hpp"

#include <algorithm>
#include <elf.h>
#include <stdexcept>
#include <utility>

namespace drvtrace::amd {
namespace {

constexpr uint64_t max_code_span = 64 << 20;
// The trace holds no sign extension.
constexpr uint64_t address_mask = (uint64_t(1) << 48) - 1;

void
refuse_if(bool wrong, const char *cause)
{
   if (wrong)
      throw std::invalid_argument(std::string("thread traces will lack a pipeline's code: ") +
                                  cause);
}

// FNV-1a, which is the same in every process and build.
uint64_t
hash_bytes(uint64_t hash, std::string_view bytes)
{
   for (const unsigned char byte : bytes)
      hash = (hash ^ byte) * 0x100000001b3;
   return hash;
}

} // namespace

code_object::code_object(const drvtrace_sqtt_pipeline &pipeline, uint64_t loaded_ns)
   : hash(pipeline.hash), name(pipeline.name ? pipeline.name : ""), loaded_ns(loaded_ns)
{
   if (pipeline.elf) {
      elf.assign(static_cast<const char *>(pipeline.elf), pipeline.elf_size);
      refuse_if(!elf.starts_with(ELFMAG), "its `elf` is not an ELF file; pass the code object");
      base_address = pipeline.elf_va & address_mask;
   }

   uint32_t api_stages = 0, hw_stages = 0;
   uint64_t end_address = 0;
   for (size_t i = 0; !pipeline.elf && i < pipeline.shader_count; i++) {
      drvtrace_sqtt_shader info = pipeline.shaders[i];
      const auto *code = static_cast<const char *>(std::exchange(info.code, nullptr));
      refuse_if(unsigned(info.api_stage) > DRVTRACE_SQTT_STAGE_MESH ||
                   unsigned(info.hw_stage) > DRVTRACE_SQTT_HW_CS,
                "a shader's stage is unknown; use those of sqtt.h");
      refuse_if(api_stages >> info.api_stage & 1 || (code && hw_stages >> info.hw_stage & 1),
                "two shaders have the same stage; give merged ones the code only once");
      api_stages |= 1 << info.api_stage;
      info.va &= address_mask;
      if (code && info.code_size) {
         hw_stages |= 1 << info.hw_stage;
         base_address = std::min(base_address, info.va);
         end_address = std::max(end_address, info.va + info.code_size);
         refuse_if(end_address - base_address > max_code_span,
                   "its shaders are more than 64 MiB apart; upload them together");
      }
      shaders.push_back({info, code ? std::string(code, info.code_size) : ""});
   }
   refuse_if(base_address == UINT64_MAX, "it has none; give it shaders or an ELF file");
   std::ranges::sort(shaders, {}, [](const shader &entry) { return entry.info.api_stage; });

   if (!hash) {
      hash = hash_bytes(0xcbf29ce484222325, elf);
      for (const shader &entry : shaders)
         hash = hash_bytes(hash, entry.code);
   }
}

uint64_t
code_registry::add(const drvtrace_sqtt_pipeline &pipeline)
{
   const auto code = std::make_shared<const code_object>(pipeline, now_ns());
   const std::lock_guard lock(mutex);
   live.emplace(pipeline.object, code);
   return code->hash;
}

void
code_registry::remove(const void *object)
{
   const std::lock_guard lock(mutex);
   for (auto node = live.extract(object); node; node = live.extract(object)) {
      if (kept_since_ns != UINT64_MAX)
         removed.push_back({std::move(node.mapped()), now_ns()});
   }
}

void
code_registry::keep_since(uint64_t begin_ns)
{
   const std::lock_guard lock(mutex);
   if (std::exchange(kept_since_ns, begin_ns) < begin_ns)
      std::erase_if(removed, [&](const loaded_code &old) { return old.unloaded_ns < begin_ns; });
}

std::vector<loaded_code>
code_registry::during(uint64_t begin_ns, uint64_t end_ns)
{
   std::vector<loaded_code> result;
   {
      const std::lock_guard lock(mutex);
      result = removed;
      for (const auto &[object, code] : live)
         result.push_back({code});
   }
   std::erase_if(result, [&](const loaded_code &entry) {
      return entry.code->loaded_ns > end_ns || entry.unloaded_ns < begin_ns;
   });
   std::ranges::sort(result, {}, [](const loaded_code &entry) { return entry.code->loaded_ns; });
   return result;
}

} // namespace drvtrace::amd
