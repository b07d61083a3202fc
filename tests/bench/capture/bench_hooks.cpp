// What the session's hooks cost while nothing is being captured. Each iteration is one hook.
#include <benchmark/benchmark.h>
#include <drvtrace/manager.h>
#include <drvtrace/timeline.h>

#include <cstdlib>

namespace {

enum setting {
   off,
   armed,
   counting_down
};

template <typename Pair>
void
time_hooks(benchmark::State &state, setting how, Pair pair)
{
   setenv("MESA_VK_TRACE_TRIGGER", "/nonexistent/trigger", true);
   const drvtrace_session_params params = {.modes = how == off ? "" : "perfetto"};
   drvtrace_session *session = drvtrace_session_create(&params);
   const drvtrace_timeline_params timeline = {};
   drvtrace_timeline_create(session, &timeline);
   drvtrace_session_start(session);
   if (how == counting_down) {
      drvtrace_session_request(session, R"({"controller": {"name": "renderop", "config":
         {"captureMode": "absolute", "preparationStartRenderOp": 4000000000}}})");
   }
   while (state.KeepRunningBatch(2)) {
      benchmark::DoNotOptimize(session);
      pair(session);
   }
   drvtrace_session_cancel(session, nullptr);
   drvtrace_session_destroy(session);
}

void
dispatch(benchmark::State &state, setting how)
{
   time_hooks(state, how, [](drvtrace_session *session) {
      drvtrace_session_render_op_begin(session, nullptr, DRVTRACE_RENDER_OP_DISPATCH);
      drvtrace_session_render_op_end(session, nullptr, DRVTRACE_RENDER_OP_DISPATCH);
   });
}

void
submit(benchmark::State &state, setting how, bool presents)
{
   time_hooks(state, how, [&](drvtrace_session *session) {
      if (presents)
         drvtrace_session_expect_frames(session);
      presents = false;
      drvtrace_session_submit_begin(session, nullptr);
      drvtrace_session_submit_end(session, nullptr);
   });
}

BENCHMARK_CAPTURE(dispatch, off, off);
BENCHMARK_CAPTURE(dispatch, armed, armed);
BENCHMARK_CAPTURE(dispatch, counting_down, counting_down);
BENCHMARK_CAPTURE(submit, off, off, true);
BENCHMARK_CAPTURE(submit, armed, armed, true);
BENCHMARK_CAPTURE(submit, armed_each_a_frame, armed, false);

} // namespace

BENCHMARK_MAIN();
