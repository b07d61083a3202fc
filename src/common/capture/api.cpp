// The C boundary of session.h, manager.h and source.h.
#include "common/capture/monitor.hpp"
#include "common/capture/session.hpp"
#include "util/log.hpp"

#include <cstring>

using namespace drvtrace;

namespace {

// Runs `function` if there is a session that belongs to this process.
template <typename Function>
auto
with(drvtrace_session *session, Function &&function) noexcept
{
   return session && !session->inherited() ? guarded(function) : std::invoke_result_t<Function>();
}

drvtrace_event
event_of(drvtrace_render_op op)
{
   return op == DRVTRACE_RENDER_OP_DRAW ? DRVTRACE_EVENT_DRAW : DRVTRACE_EVENT_DISPATCH;
}

std::string_view
view_of(const void *data, size_t size)
{
   return {static_cast<const char *>(data), size};
}

} // namespace

drvtrace_session *
drvtrace_session_create(const drvtrace_session_params *params)
{
   return guarded([&] {
      auto settings = read_options(params ? *params : drvtrace_session_params{});
      return settings ? new drvtrace_session(std::move(*settings)) : nullptr;
   });
}

bool
drvtrace_session_wanted(const drvtrace_session_params *params)
{
   return guarded(
      [&] { return read_options(params ? *params : drvtrace_session_params{}).has_value(); });
}

void
drvtrace_session_start(drvtrace_session *session)
{
   with(session, [&] { start_session(*session); });
}

void
drvtrace_session_destroy(drvtrace_session *session)
{
   with(session, [&] {
      stop_session(*session);
      delete session;
   });
}

uint32_t
drvtrace_session_modes(const drvtrace_session *session)
{
   return session ? session->options.modes : 0;
}

void
drvtrace_session_submit_begin(drvtrace_session *session, void *queue)
{
   if (!session)
      return;
   session->before(DRVTRACE_EVENT_SUBMIT, queue);
   if (session->submits_are_frames())
      session->before(DRVTRACE_EVENT_FRAME, queue);
}

void
drvtrace_session_submit_end(drvtrace_session *session, void *queue)
{
   if (!session)
      return;
   session->after(DRVTRACE_EVENT_SUBMIT, queue);
   if (session->submits_are_frames())
      guarded([&] { session->end_frame(queue); });
}

void
drvtrace_session_expect_frames(drvtrace_session *session)
{
   with(session, [&] { session->expect_frames(); });
}

void
drvtrace_session_frame_end(drvtrace_session *session, void *queue)
{
   with(session, [&] {
      session->expect_frames();
      session->end_frame(queue);
      session->before(DRVTRACE_EVENT_FRAME, queue);
   });
}

void
drvtrace_session_render_op_begin(drvtrace_session *session, void *queue, drvtrace_render_op op)
{
   if (session)
      session->before(event_of(op), queue);
}

void
drvtrace_session_render_op_end(drvtrace_session *session, void *queue, drvtrace_render_op op)
{
   if (session)
      session->after(event_of(op), queue);
}

void
drvtrace_session_watch_x11_window(drvtrace_session *session, uint32_t window)
{
   with(session, [&] { session->watch_window(window); });
}

bool
drvtrace_session_trigger(drvtrace_session *session, drvtrace_reason reason)
{
   return with(session, [&] { return session->trigger(reason); });
}

drvtrace_state
drvtrace_session_state(const drvtrace_session *session)
{
   return session ? session->state() : DRVTRACE_STATE_READY;
}

void
drvtrace_session_on_state(drvtrace_session *session, void (*changed)(void *, drvtrace_state),
                          void *data)
{
   with(session, [&] { session->on_state(changed, data); });
}

bool
drvtrace_session_request(drvtrace_session *session, const char *config)
{
   return with(session, [&] {
      try {
         return session->request({.config = config ? config : ""}) != nullptr;
      } catch (const std::runtime_error &error) {
         log_error("no capture: %s", error.what());
         return false;
      }
   });
}

void
drvtrace_session_finish(drvtrace_session *session, void *queue)
{
   with(session, [&] { session->finish(queue, false); });
}

void
drvtrace_session_cancel(drvtrace_session *session, void *queue)
{
   with(session, [&] { session->finish(queue, true); });
}

bool
drvtrace_session_collect(drvtrace_session *session, void (*saved)(void *, const char *), void *data)
{
   return with(session, [&] {
      const auto paths = session->collect();
      for (size_t i = 0; paths && saved && i < paths->size(); i++)
         saved(data, (*paths)[i].c_str());
      return paths.has_value();
   });
}

bool
drvtrace_session_add_controller(drvtrace_session *session, const drvtrace_controller *controller)
{
   return with(session, [&] { return session->add_controller(*controller); });
}

bool
drvtrace_session_add_source(drvtrace_session *session, const drvtrace_source *source)
{
   return with(session, [&] { return session->add_source(*source); });
}

drvtrace_reason
drvtrace_capture_reason(const drvtrace_capture *capture)
{
   return capture->reason;
}

bool
drvtrace_capture_cancelled(const drvtrace_capture *capture)
{
   return capture->cancelled;
}

bool
drvtrace_capture_write_file(drvtrace_capture *capture, const char *extension, const void *data,
                            size_t size)
{
   return guarded([&] {
      if (capture->cancelled)
         return false;
      if (strchr(extension, '/'))
         throw std::invalid_argument("a file extension cannot hold a slash; remove it");
      output_file file = capture->create_file();
      file.append(view_of(data, size));
      capture->announce(file, (*extension == '.' ? "" : ".") + std::string(extension));
      return true;
   });
}

bool
drvtrace_capture_write_chunk(drvtrace_capture *capture, const drvtrace_chunk *chunk)
{
   return guarded([&] {
      capture->write_chunk(chunk->id, chunk->version, view_of(chunk->header, chunk->header_size),
                           view_of(chunk->data, chunk->data_size));
      return !capture->cancelled;
   });
}
