#include "common/capture/hotkey.hpp"

#ifdef HAVE_XCB

#include <cstdlib>
#include <dlfcn.h>
#include <sys/socket.h>
#include <utility>
#include <xcb/xcb.h>

#define XCB(function) reinterpret_cast<decltype(&xcb_##function)>(dlsym(library, "xcb_" #function))
#define XCB_ASK(request, ...)                                                                      \
   owned(XCB(request##_reply)(connection, XCB(request)(connection __VA_OPT__(, ) __VA_ARGS__),     \
                              nullptr))

namespace drvtrace {

using namespace std::chrono_literals;

class hotkey::keyboard {
public:
   ~keyboard()
   {
      if (connection)
         XCB(disconnect)(connection);
      if (library)
         dlclose(library);
   }

   bool connected()
   {
      if (library && !connection) {
         connection = XCB(connect)(nullptr, nullptr);
         if (!XCB(connection_has_error)(connection)) {
            socket = XCB(get_file_descriptor)(connection);
            f1 = find_f1();
         }
      }
      return f1 && !XCB(connection_has_error)(connection);
   }

   // Ends a wait for a server that does not answer.
   void hang_up() const { shutdown(socket, SHUT_RD); }

   bool f1_went_down()
   {
      const auto state = XCB_ASK(query_keymap);
      const bool was_down = std::exchange(down, state && state->keys[f1 / 8] >> f1 % 8 & 1);
      return down && !was_down;
   }

   // A toolkit may focus the window, its frame, or a child of either.
   bool has_focus(xcb_window_t window)
   {
      const auto reply = XCB_ASK(get_input_focus);
      return reply && (reply->focus == XCB_INPUT_FOCUS_POINTER_ROOT ||
                       top_level(reply->focus) == top_level(window));
   }

private:
   template <typename Reply>
   static std::unique_ptr<Reply, void (*)(void *)> owned(Reply *reply)
   {
      return {reply, free};
   }

   xcb_keycode_t find_f1()
   {
      constexpr xcb_keysym_t keysym_f1 = 0xffbe;
      const xcb_setup_t *setup = XCB(get_setup)(connection);
      const int count = setup->max_keycode - setup->min_keycode + 1;
      const auto mapping = XCB_ASK(get_keyboard_mapping, setup->min_keycode, count);
      if (!mapping || !mapping->keysyms_per_keycode)
         return 0;
      const xcb_keysym_t *keysyms = XCB(get_keyboard_mapping_keysyms)(mapping.get());
      for (uint32_t i = 0; i < mapping->length; i += mapping->keysyms_per_keycode) {
         if (keysyms[i] == keysym_f1)
            return setup->min_keycode + i / mapping->keysyms_per_keycode;
      }
      return 0;
   }

   xcb_window_t top_level(xcb_window_t window)
   {
      for (;;) {
         const auto tree = XCB_ASK(query_tree, window);
         if (!tree || !tree->parent || tree->parent == tree->root)
            return window;
         window = tree->parent;
      }
   }

   void *library = dlopen("libxcb.so.1", RTLD_LAZY | RTLD_LOCAL);
   xcb_connection_t *connection = nullptr;
   std::atomic<int> socket = -1;
   xcb_keycode_t f1 = 0;
   bool down = false;
};

hotkey::hotkey(std::function<void()> pressed) : keys(std::make_unique<keyboard>())
{
   thread = std::make_unique<worker>("drvtrace-f1", [this, pressed = std::move(pressed)] {
      if (!keys->connected())
         return worker::delay(1h);
      if (keys->f1_went_down() && keys->has_focus(window))
         pressed();
      return 10ms;
   });
}

hotkey::~hotkey()
{
   keys->hang_up();
}

} // namespace drvtrace

#else

class drvtrace::hotkey::keyboard {};
drvtrace::hotkey::hotkey(std::function<void()>) {}
drvtrace::hotkey::~hotkey() = default;

#endif
