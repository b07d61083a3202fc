// What a process has only one of: the trigger file, the remote control socket, and its exit. One
// thread watches the first two for all sessions, and exists only while there are any.
#pragma once

struct drvtrace_session;

namespace drvtrace {

void start_session(drvtrace_session &session);

// Shuts the session down, if exit has not.
void stop_session(drvtrace_session &session);

} // namespace drvtrace
