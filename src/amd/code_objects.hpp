// The pipelines that a device has loaded, so that the viewer can match instructions to a trace.
#pragma once

#include "drvtrace/sqtt.h"

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace drvtrace::amd {

struct code_object {
   // Copies everything. Throws, with the cause, if the description is malformed.
   code_object(const drvtrace_sqtt_pipeline &pipeline, uint64_t loaded_ns);

   // The driver's own ELF, or one made from the shaders.
   std::string to_elf(uint32_t elf_flags) const;

   struct shader {
      drvtrace_sqtt_shader info; // without its `code`
      std::string code;
   };

   uint64_t hash;
   std::string name;
   uint64_t base_address = UINT64_MAX;
   uint64_t loaded_ns;
   std::vector<shader> shaders;
   std::string elf;
};

struct loaded_code {
   std::shared_ptr<const code_object> code;
   uint64_t unloaded_ns = UINT64_MAX;
};

// Thread-safe.
class code_registry {
public:
   uint64_t add(const drvtrace_sqtt_pipeline &pipeline);
   void remove(const void *object);

   // Keeps removed pipelines that captures since this moment may need. UINT64_MAX keeps none.
   void keep_since(uint64_t begin_ns);
   // What was loaded at any moment of a capture, oldest first.
   std::vector<loaded_code> during(uint64_t begin_ns, uint64_t end_ns);

private:
   std::mutex mutex;
   std::unordered_multimap<const void *, std::shared_ptr<const code_object>> live;
   std::vector<loaded_code> removed;
   uint64_t kept_since_ns = UINT64_MAX;
};

} // namespace drvtrace::amd
