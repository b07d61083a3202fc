#include "layer/hidden_modes.hpp"

#include "drvtrace/vulkan_timer.h"
#include "util/settings.hpp"

#include <cstdlib>
#include <mutex>

namespace drvtrace::layer {
namespace {

constexpr char variable[] = "MESA_VK_TRACE";

constinit std::mutex mutex;
unsigned holders;
std::string *original;
bool rgp_left;

} // namespace

// Replacing a variable that exists only swaps a pointer, and the C library never frees the old
// text, so another thread's getenv is safe.
hidden_modes::hidden_modes()
{
   const std::lock_guard lock(mutex);
   const char *modes = holders ? nullptr : getenv(variable);
   if (modes) {
      std::string left;
      for (const std::string &word : split_words(modes)) {
         if (word != "rmv" && word != "perfetto" && word != "tracy")
            left += (left.empty() ? "" : ",") + (word == "all" ? "rgp" : word);
      }
      rgp_left = (',' + left + ',').find(",rgp,") != std::string::npos;
      original = new std::string(modes);
      setenv(variable, left.c_str(), true);
   }
   holders++;
}

hidden_modes::~hidden_modes()
{
   const std::lock_guard lock(mutex);
   if (--holders == 0 && original) {
      setenv(variable, original->c_str(), true);
      delete original;
      original = nullptr;
   }
}

drvtrace_session_params
hidden_modes::session_params() const
{
   return {
      .modes = original ? original->c_str() : "",
      .delegated_modes = DRVTRACE_MODE_RGP,
      .always = drvtrace_vk_timer_prints(),
      .no_render_ops = true,
   };
}

bool
hidden_modes::leaves_rgp() const
{
   return original && rgp_left;
}

} // namespace drvtrace::layer
