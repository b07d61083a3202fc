#include "common/vulkan/queue.hpp"

#include "common/vulkan/batches.hpp"
#include "common/vulkan/timer.hpp"
#include "common/vulkan/vulkan_tracepoints.h"
#include "util/clock.hpp"
#include "util/log.hpp"

#include <bit>
#include <thread>

namespace drvtrace::vulkan {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_unread_submissions = 16384;
constexpr size_t submissions_per_wake = 32;
constexpr size_t max_labels_to_begin = 4096;

template <typename SubmitInfo>
void
sew_batches(drvtrace_vk_timer &timer, submission &work, const queue_family &family,
            std::span<const SubmitInfo> batches, batch_copies<SubmitInfo> &copies)
{
   for (const SubmitInfo &batch : batches) {
      const auto buffers = copies.buffers_of(batch);
      std::vector<batch_entry> order;
      if (buffers.empty()) {
         // Only waits and signals.
      } else if (family.untimed || copies.is_protected(batch)) {
         pass_over_batch(timer, work, buffers,
                         family.untimed ? family.untimed : "protected work allows no queries");
      } else if (copies.can_grow(batch)) {
         order = sew_batch(timer, work, buffers);
      } else {
         drvtrace_timeline_dropped(timer.timeline, "a batch has an unknown structure",
                                   buffers.size());
         if (const batch_entry reset = {reset_batch(timer, work, buffers)}; reset.seam)
            copies.add(copies.empty, {&reset, 1});
      }
      copies.add(batch, order);
   }
}

} // namespace

queue::queue(drvtrace_vk_timer &timer, VkQueue handle, uint32_t family, uint32_t index)
   : drvtrace_vk_spans(timer, family), handle(handle), index(index),
     context(static_cast<drvtrace_vk_spans *>(this), read_stamp, finish_submission)
{
}

queue &
queue::owner_of(u_trace_context *utctx)
{
   return static_cast<queue &>(*static_cast<drvtrace_vk_spans *>(utctx->pctx));
}

uint64_t
queue::read_stamp(u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t, void *work)
{
   return owner_of(utctx).time_of(*static_cast<submission *>(work), stamp_in(buffer, offset));
}

void
queue::finish_submission(u_trace_context *utctx, void *work)
{
   queue &self = owner_of(utctx);
   self.retire(*static_cast<submission *>(work));
   self.take_back(*static_cast<submission *>(work));
   self.with_worker--;
}

void
queue::wake_worker()
{
   if (with_worker)
      u_trace_context_process(&context.utctx, false);
}

queue::~queue()
{
   // The worker must end before the submissions that it reads.
   u_trace_context_fini(&context.utctx);
}

void
queue::stop(uint64_t deadline_ns)
{
   if (stopped.exchange(true))
      return;
   wake_worker();
   while (with_worker && now_ns() < deadline_ns)
      std::this_thread::sleep_for(200us);
   abandon_device();

   // At exit another thread may be inside a submit, and nothing will be destroyed.
   const std::unique_lock lock(mutex, std::try_to_lock);
   for (size_t i = 0; lock && i < resets_in_flight.size(); i++) {
      while (resets_in_flight[i]->status() == VK_NOT_READY && now_ns() < deadline_ns)
         std::this_thread::sleep_for(200us);
   }
}

void
queue::take_back(submission &work) noexcept
{
   // The GPU may still be using what it never finished.
   if (work.failure && work.sent)
      return;
   work.release();
   const std::lock_guard lock(idle_mutex);
   idle.push_back(&work);
}

submission &
queue::acquire()
{
   for (; !resets_in_flight.empty() && resets_in_flight.front()->status() == VK_SUCCESS;
        resets_in_flight.pop_front())
      take_back(*resets_in_flight.front());

   std::unique_lock lock(idle_mutex);
   if (idle.empty()) {
      // Room for them all, so that the worker never allocates here.
      idle.reserve(std::bit_ceil(submissions.size() + 1));
      return submissions.emplace_back(timer.store, context, family);
   }
   submission &work = *idle.back();
   idle.pop_back();
   lock.unlock();
   work.reuse();
   return work;
}

submission &
queue::open()
{
   submission &work = acquire();
   const bool listening = !stopped && drvtrace_timeline_active(timer.timeline);
   const bool has_room = with_worker < max_unread_submissions;
   if (listening && !has_room)
      drvtrace_timeline_dropped(timer.timeline, "too many submits are unread", 1);

   if (listening && !track) {
      std::string name = timer.names.get(VK_OBJECT_TYPE_QUEUE, handle_bits(handle));
      if (name.empty())
         name = "Queue " + std::to_string(family) + '.' + std::to_string(index);
      track = drvtrace_timeline_add_queue(timer.timeline, name.c_str());
   }
   work.spans = listening && has_room ? drvtrace_queue_submit(track) : nullptr;
   work.wanted = work.spans || (timer.prints && has_room && !stopped);
   work.follows_gap = !std::exchange(was_wanted, work.wanted);
   work.submit_ns = work.wanted ? now_ns() : 0;
   return work;
}

void
queue::close(submission &work) noexcept
{
   if (work.wanted) {
      with_worker++;
      u_trace_flush(&work.events.ut, &work, timer.frame, true);
      // Waking a thread costs as much as a submit, so most are left for the session's next tick.
      if (++flushes % submissions_per_wake == 0)
         wake_worker();
   } else if (work.sent && !work.failure) {
      guarded([&] { resets_in_flight.push_back(&work); });
   } else {
      take_back(work);
   }
}

void
queue::flush_labels(submission &work, stamp when)
{
   for (size_t i = 0; work.wanted && i < labels_to_begin.size(); i++) {
      const std::string &text = labels_to_begin[i];
      if (const char *reason = timer.vk.family(family).untimed)
         trace_vk_untimed(&work.events.ut, at(when), reason);
      trace_vk_begin_queue_label(&work.events.ut, at(when), text.size(), text.c_str());
   }
   labels_to_begin.clear();
}

void
queue::begin_label(const char *text)
{
   const std::lock_guard lock(mutex);
   if (labels_to_begin.size() < max_labels_to_begin)
      labels_to_begin.emplace_back(text);
   else
      drvtrace_timeline_dropped(timer.timeline, "too many queue labels are open", 1);
}

void
queue::end_label()
{
   const std::lock_guard lock(mutex);
   submission &work = open();
   flush_labels(work, previous_stamp);
   if (work.wanted)
      trace_vk_end_queue_label(&work.events.ut, at(previous_stamp));
   close(work);
}

template <typename SubmitInfo, typename Next>
VkResult
queue::submit(Next next, const char *name, std::span<const SubmitInfo> batches,
              VkFence fence) noexcept
{
   const std::lock_guard lock(mutex);
   submission *work = guarded([&] { return &open(); });
   batch_copies<SubmitInfo> copies;
   const bool sewn = work && guarded([&] {
                        // Stamp 0 is the first seam's.
                        flush_labels(*work, 0);
                        sew_batches(timer, *work, timer.vk.family(family), batches, copies);
                        return true;
                     });
   const bool has_seams = sewn && work->has_seams();
   if (has_seams)
      batches = copies.batches;

   const VkResult result =
      next(handle, batches.size(), batches.data(), has_seams && !fence ? work->arm_fence() : fence);
   if (!work) {
      drvtrace_timeline_dropped(timer.timeline, "a submit could not be given timestamps", 1);
      was_wanted = false;
      return result;
   }
   // A fence by itself waits for all earlier submits.
   VkResult fenced = result;
   if (has_seams && fence && result == VK_SUCCESS)
      fenced = timer.vk.QueueSubmit(handle, 0, nullptr, work->arm_fence());

   const bool lost = fenced == VK_ERROR_DEVICE_LOST;
   if (sewn && (result == VK_SUCCESS || lost)) {
      work->sent = has_seams;
      if (fenced != VK_SUCCESS)
         work->failure = lost ? device_lost : "the driver refused a fence";
   } else {
      if (result == VK_SUCCESS)
         drvtrace_timeline_dropped(timer.timeline, "a submit could not be given timestamps", 1);
      work->release();
      work->events.clear();
      was_wanted = false;
   }
   drvtrace_submission_sent(work->spans, name);
   close(*work);
   return result;
}

template VkResult queue::submit(PFN_vkQueueSubmit, const char *, std::span<const VkSubmitInfo>,
                                VkFence) noexcept;
template VkResult queue::submit(PFN_vkQueueSubmit2, const char *, std::span<const VkSubmitInfo2>,
                                VkFence) noexcept;

} // namespace drvtrace::vulkan
