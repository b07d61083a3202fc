#pragma once

#include "util/worker.hpp"

#include <atomic>
#include <memory>

namespace drvtrace {

// Watches F1 over an X11 connection of its own, so that the application's events are untouched.
// Does nothing in a build without the xcb headers.
class hotkey {
public:
   // `pressed` runs on the watching thread.
   explicit hotkey(std::function<void()> pressed);
   ~hotkey();

   void watch(uint32_t x11_window) { window = x11_window; }

private:
   class keyboard;

   std::atomic<uint32_t> window = 0;
   std::unique_ptr<keyboard> keys;
   std::unique_ptr<worker> thread;
};

} // namespace drvtrace
