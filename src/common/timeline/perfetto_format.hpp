// The part of Perfetto's protobuf schema that we use, and our own names within it. The writer and
// the report share it.
#pragma once

#include <cstdint>
#include <string_view>

namespace drvtrace::perfetto {

// A struct for each message, holding its field numbers.
struct trace {
   enum : uint32_t {
      packet = 1
   };
};
struct packet {
   enum : uint32_t {
      timestamp = 8,
      sequence_id = 10,
      track_event = 11,
      interned_data = 12,
      sequence_flags = 13,
      compressed_packets = 50,
      render_stage = 53,
      clock_id = 58,
      track_descriptor = 60,
      first_on_sequence = 87,
   };
};
struct interned_data {
   enum : uint32_t {
      event_names = 2,
      graphics_contexts = 23,
      gpu_specifications = 24
   };
};
// Event names, and the specifications of queues and stages.
struct interned_name {
   enum : uint32_t {
      iid = 1,
      name = 2,
      description = 3
   };
};
struct graphics_context {
   enum : uint32_t {
      iid = 1,
      pid = 2,
      api = 3
   };
};
struct render_stage {
   enum : uint32_t {
      event_id = 1,
      duration = 2,
      context = 5,
      extra_data = 6,
      render_pass = 9,
      submission_id = 10,
      command_buffer = 12,
      queue_iid = 13,
      stage_iid = 14,
      name = 17,
      name_iid = 20,
   };
};
struct extra_data {
   enum : uint32_t {
      name = 1,
      value = 2
   };
};
struct track_descriptor {
   enum : uint32_t {
      uuid = 1,
      name = 2,
      process = 3,
      thread = 4,
      parent_uuid = 5,
      counter = 8
   };
};
struct process_descriptor {
   enum : uint32_t {
      pid = 1,
      name = 6
   };
};
struct thread_descriptor {
   enum : uint32_t {
      pid = 1,
      tid = 2,
      name = 5
   };
};
struct counter_descriptor {
   enum : uint32_t {
      unit = 3
   };
};
struct track_event {
   enum : uint32_t {
      annotations = 4,
      type = 9,
      track_uuid = 11,
      name = 23,
      counter_value = 30,
      gpu_correlation = 3000,
   };
};
struct annotation {
   enum : uint32_t {
      uint_value = 3,
      string_value = 6,
      name = 10
   };
};
struct gpu_correlation {
   enum : uint32_t {
      submitted_event_id = 1
   };
};

enum sequence_flag : uint32_t {
   state_cleared = 1,
   needs_state = 2
};
enum event_type : uint32_t {
   slice_begin = 1,
   slice_end = 2,
   instant = 3,
   counter = 4
};
constexpr uint32_t api_vulkan = 2;
constexpr uint32_t unit_bytes = 3;

// Tracks. Where each submit counts as a frame, the frames have a track of their own.
constexpr std::string_view frames_track = "Frames";
constexpr std::string_view submit_frames_track = "Frames (one for each submit)";
constexpr std::string_view remarks_track = "Gaps and notes";

// Instants on the remarks track. Each has a `reason`, and the first three have a `count`.
constexpr std::string_view dropped_remark = "Dropped";
constexpr std::string_view untimed_remark = "Untimed";
constexpr std::string_view unfinished_remark = "Unfinished";
constexpr std::string_view note_remark = "Note";
constexpr std::string_view last_finished_remark = "Last finished work";
constexpr std::string_view first_unfinished_remark = "First unfinished work";

// Annotations.
constexpr std::string_view reason_key = "reason";
constexpr std::string_view count_key = "count";
constexpr std::string_view frame_key = "frame";

} // namespace drvtrace::perfetto
