// Any text, as a label or as a variable, leaves the JSON valid and the label whole.
#include "fake_driver.h"
#include "util/file.hpp"
#include "util/perf/u_trace_priv.h"

#include <nlohmann/json.hpp>
#include <sys/mman.h>

extern "C" int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
   static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("trace", 0));
   const std::string text(reinterpret_cast<const char *>(data),
                          strnlen(reinterpret_cast<const char *>(data), size));

   static constexpr const char *toggles[] = {"draw", "Stall"};
   setenv("FUZZED", text.c_str(), 1);
   if (u_trace_parse_toggles("FUZZED", toggles, 2, 1) > 3)
      abort();

   fake_driver driver;
   u_trace ut;
   fake_configure(("print_json," + text).c_str(), path.c_str());
   fake_init(&driver, 8);
   u_trace_init(&ut, &driver.utctx);
   trace_label(&ut, nullptr, text.c_str(), 0);
   fake_submit(&ut, 0, true);
   u_trace_context_fini(&driver.utctx);

   const auto document = nlohmann::json::parse(drvtrace::read_small_file(path, 1 << 20));
   const std::string label = document[0]["batches"][0]["events"][0]["params"]["str"];
   if (label != text && label.find("\ufffd") == std::string::npos)
      abort();
   return 0;
}
