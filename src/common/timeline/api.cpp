// The C boundary of timeline.h, and the pairing of spans' begins with their ends.
#include "common/timeline/timeline.hpp"
#include "util/log.hpp"

using namespace drvtrace;

namespace {

constexpr size_t max_span_depth = 256;
constexpr uint32_t max_args = 64; // at each end of a span
constexpr uint32_t dropped_span = UINT32_MAX;

// Runs `function` if there is a timeline that belongs to this process.
template <typename Function>
auto
with(drvtrace_timeline *timeline, Function &&function) noexcept
{
   return timeline && !timeline->session.inherited() ? guarded(function)
                                                     : std::invoke_result_t<Function>();
}

// A submission starts with the spans that the previous one left open.
void
resume_open_spans(drvtrace_submission &submission)
{
   drvtrace_queue &queue = *submission.owner;
   submission.knows_open_spans = true;
   // Their ends may have been in work that nobody was listening to.
   const bool stale = std::exchange(queue.epoch, submission.epoch) != submission.epoch;
   if (stale) {
      for (std::vector<uint32_t> &stack : queue.stacks)
         stack.clear();
      return;
   }
   for (const span &open : queue.carried.spans)
      submission.add_copy(open, queue.carried);
}

// Keeps the open spans for the next submission, where they will come first.
void
carry_open_spans(drvtrace_submission &submission)
{
   drvtrace_queue &queue = *submission.owner;
   queue.epoch = 0; // in case memory runs out
   std::vector<uint32_t *> open;
   for (std::vector<uint32_t> &stack : queue.stacks) {
      for (uint32_t &index : stack) {
         if (index != dropped_span)
            open.push_back(&index);
      }
   }
   std::ranges::sort(open, {}, [](const uint32_t *index) { return *index; });

   queue.carried.clear();
   for (uint32_t *index : open) {
      span &original = submission.spans[std::exchange(*index, queue.carried.spans.size())];
      original.end_ns = std::max(original.end_ns, submission.last_time_ns);
      queue.carried.add_copy(original, submission).carried = true;
   }
   queue.epoch = submission.epoch;
}

// Runs `function` on one of the queue's stacks.
template <typename Function>
void
with_stack(drvtrace_submission *submission, uint32_t stack, Function &&function) noexcept
{
   if (!submission || stack >= DRVTRACE_SPAN_STACKS)
      return;
   try {
      if (!submission->knows_open_spans) [[unlikely]]
         resume_open_spans(*submission);
      function(submission->owner->stacks[stack]);
   } catch (const std::exception &error) {
      // Out of memory, with begins and ends no longer paired.
      for (std::vector<uint32_t> &open : submission->owner->stacks)
         open.clear();
      log_exception(error);
   }
}

// Returns where the arguments went.
text_range
apply_info(batch &owner, span &target, const drvtrace_span_info &info)
{
   if (info.name)
      target.name = owner.add_text(bounded_text(info.name));
   if (info.file)
      target.file = owner.add_text(bounded_text(info.file));
   if (info.function)
      target.function = owner.add_text(bounded_text(info.function));
   target.command_buffer = info.command_buffer ? info.command_buffer : target.command_buffer;
   target.render_pass = info.render_pass ? info.render_pass : target.render_pass;
   target.line = info.line ? info.line : target.line;
   target.color = info.color ? info.color : target.color;

   const uint32_t offset = owner.text.size();
   for (const drvtrace_arg &arg : std::span(info.args, std::min(info.arg_count, max_args)))
      append_arg(owner.text, bounded_text(arg.name), bounded_text(arg.value));
   return {offset, uint32_t(owner.text.size() - offset)};
}

span *
pop_span(drvtrace_submission &submission, std::vector<uint32_t> &stack)
{
   if (stack.empty())
      return nullptr;
   const uint32_t index = stack.back();
   stack.pop_back();
   return index == dropped_span ? nullptr : &submission.spans[index];
}

void
mark_untimed(batch &owner, span &target, std::string_view reason)
{
   target.end_args = owner.add_text(reason);
   target.state = span_state::untimed;
}

} // namespace

drvtrace_timeline *
drvtrace_timeline_create(drvtrace_session *session, const drvtrace_timeline_params *given)
{
   return guarded([&]() -> drvtrace_timeline * {
      const drvtrace_timeline_params params = given ? *given : drvtrace_timeline_params{};
      if (!session || session->inherited() ||
          !(session->options.modes & (DRVTRACE_MODE_PERFETTO | DRVTRACE_MODE_TRACY) ||
            session->options.system_perfetto || params.system_perfetto))
         return nullptr;
      auto timeline = std::make_unique<drvtrace_timeline>(*session, params);
      return session->add_source(timeline->as_source()) ? timeline.release() : nullptr;
   });
}

bool
drvtrace_timeline_active(const drvtrace_timeline *timeline)
{
   return timeline && timeline->inbox.active() && !timeline->session.inherited();
}

drvtrace_queue *
drvtrace_timeline_add_queue(drvtrace_timeline *timeline, const char *name)
{
   return with(timeline, [&] { return timeline->add_queue(bounded_text(name)); });
}

drvtrace_submission *
drvtrace_queue_submit(drvtrace_queue *queue)
{
   if (!queue || !queue->timeline->inbox.active())
      return nullptr;
   return with(queue->timeline, [&] {
      drvtrace_submission *submission = queue->timeline->inbox.open_submission(*queue);
      if (submission)
         submission->owner = queue;
      return submission;
   });
}

void
drvtrace_submission_sent(drvtrace_submission *submission, const char *name)
{
   drvtrace_timeline *timeline = submission ? submission->owner->timeline : nullptr;
   with(timeline, [&] { timeline->inbox.add_submit_slice(*submission, bounded_text(name)); });
}

void
drvtrace_span_begin(drvtrace_submission *submission, uint32_t stack, uint64_t time_ns,
                    const drvtrace_span_info *info)
{
   with_stack(submission, stack, [&](std::vector<uint32_t> &open) {
      // An application that forgets its ends must not lose the spans that follow.
      if (open.size() == max_span_depth) [[unlikely]] {
         if (open.front() != dropped_span)
            mark_untimed(*submission, submission->spans[open.front()],
                         "256 spans began inside it, and none ended");
         open.erase(open.begin());
      }
      if (submission->bytes_used() >= max_backlog_bytes) [[unlikely]] {
         submission->spans_dropped++;
         open.push_back(dropped_span);
         return;
      }
      open.push_back(submission->spans.size());
      span &added = submission->spans.emplace_back();
      added.begin_ns = added.end_ns = time_ns;
      submission->last_time_ns = std::max(submission->last_time_ns, time_ns);
      if (info)
         added.begin_args = apply_info(*submission, added, *info);
   });
}

void
drvtrace_span_end(drvtrace_submission *submission, uint32_t stack, uint64_t time_ns,
                  const drvtrace_span_info *info)
{
   with_stack(submission, stack, [&](std::vector<uint32_t> &open) {
      span *const ended = pop_span(*submission, open);
      if (!ended)
         return;
      ended->end_ns = std::max(time_ns, ended->begin_ns);
      ended->state = span_state::timed;
      submission->last_time_ns = std::max(submission->last_time_ns, time_ns);
      if (info)
         ended->end_args = apply_info(*submission, *ended, *info);
   });
}

void
drvtrace_span_untimed(drvtrace_submission *submission, uint32_t stack, const char *reason)
{
   with_stack(submission, stack, [&](std::vector<uint32_t> &open) {
      if (span *const ended = pop_span(*submission, open))
         mark_untimed(*submission, *ended, bounded_text(reason));
   });
}

void
drvtrace_submission_retire(drvtrace_submission *submission, bool finished)
{
   drvtrace_timeline *timeline = submission ? submission->owner->timeline : nullptr;
   with(timeline, [&] {
      submission->finished = finished;
      if (submission->knows_open_spans)
         guarded([&] { carry_open_spans(*submission); });
      if (timeline->inbox.retire(*submission))
         timeline->session.wake();
   });
}

void
drvtrace_timeline_cpu_slice(drvtrace_timeline *timeline, const char *name, uint64_t begin_ns)
{
   if (drvtrace_timeline_active(timeline))
      guarded([&] { timeline->inbox.add_cpu_slice(name, begin_ns); });
}

void
drvtrace_timeline_counter(drvtrace_timeline *timeline, const char *name, uint64_t time_ns,
                          uint64_t bytes)
{
   with(timeline, [&] { timeline->inbox.set_counter(bounded_text(name), time_ns, bytes); });
}

void
drvtrace_timeline_dropped(drvtrace_timeline *timeline, const char *reason, uint64_t count)
{
   with(timeline, [&] { timeline->inbox.add_dropped(bounded_text(reason), count); });
}

void
drvtrace_timeline_note(drvtrace_timeline *timeline, const char *text)
{
   with(timeline, [&] { timeline->inbox.add_note(bounded_text(text)); });
}
