#pragma once

#include "drvtrace/session.h"

namespace drvtrace::layer {

// A Mesa driver reads MESA_VK_TRACE too. It would write a second .rmv, or, with no memory logger of
// its own, crash at the trigger. So while one of these exists, the variable holds only the modes
// that the layer leaves to the driver. Thread-safe.
class hidden_modes {
public:
   hidden_modes();
   ~hidden_modes();
   hidden_modes(const hidden_modes &) = delete;

   // The layer's own share of what the user asked for. Valid as long as this object.
   drvtrace_session_params session_params() const;
   // Whether the driver is asked for a thread trace.
   bool leaves_rgp() const;
};

} // namespace drvtrace::layer
