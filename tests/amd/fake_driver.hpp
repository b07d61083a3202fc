// A driver with a graphics and a compute queue, on the fake GPU.
#pragma once

#include "drvtrace/manager.h"
#include "drvtrace/sqtt_marker.h"
#include "fake_gpu.hpp"

struct fake_driver {
   explicit fake_driver(const drvtrace_amd_chip &chip = fake_chip(DRVTRACE_GFX10_3, 2))
      : gpu(chip), params(gpu.params())
   {
   }
   ~fake_driver() { close(); }

   void open(bool with_graphics = true)
   {
      const drvtrace_session_params modes = {.modes = "rgp"};
      session = drvtrace_session_create(&modes);
      sqtt = drvtrace_sqtt_create(session, &params);
      const drvtrace_sqtt_queue_params queues[] = {
         {.queue = &gpu.graphics, .id = 100},
         {.queue = &gpu.compute, .type = DRVTRACE_SQTT_QUEUE_COMPUTE, .id = 101},
      };
      for (size_t i = !with_graphics; i < 2; i++)
         drvtrace_sqtt_add_queue(sqtt, &queues[i]);
      drvtrace_session_start(session);
   }

   void close()
   {
      drvtrace_session_destroy(session);
      session = nullptr;
   }

   // Submits one label. The fake GPU copies its text into the trace.
   void submit(fake_gpu::queue &queue, const std::string &label)
   {
      drvtrace_sqtt_markers markers;
      drvtrace_sqtt_markers_init(&markers, sqtt, drvtrace_sqtt_queue_type(queue.compute));
      uint32_t cs[DRVTRACE_SQTT_LABEL_DWORDS];
      uint32_t *end =
         drvtrace_sqtt_mark_label(&markers, cs, DRVTRACE_SQTT_LABEL_INSERT, label.c_str());

      drvtrace_session_submit_begin(session, &queue);
      const drvtrace_sqtt_queue_event event = {.api_id = 7, .cb_id = markers.cb_id};
      drvtrace_sqtt_stream times[2];
      const bool timed = drvtrace_sqtt_log_queue_event(sqtt, &queue, &event, times);
      if (timed)
         gpu.run(queue, {times[0].dwords, times[0].count});
      gpu.run(queue, {cs, end});
      if (timed)
         gpu.run(queue, {times[1].dwords, times[1].count});
      drvtrace_session_submit_end(session, &queue);
   }

   bool request(const char *config = nullptr) { return drvtrace_session_request(session, config); }
   drvtrace_state state() const { return drvtrace_session_state(session); }

   fake_gpu gpu;
   drvtrace_sqtt_params params;
   drvtrace_session *session = nullptr;
   drvtrace_sqtt *sqtt = nullptr;
};
