#include "common/capture/session.hpp"

#include "common/capture/hotkey.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <algorithm>

using namespace drvtrace;

namespace {

// A capture that waits this long for a frame to end begins at the next submit.
constexpr uint64_t frame_patience_ns = ns_per_s;
constexpr size_t max_unsaved_captures = 4096;
constexpr unsigned max_hitch_captures = 8;
constexpr uint64_t hitch_interval_ns = 5 * ns_per_s;

template <typename Item>
bool
add_named(std::vector<Item> &items, const Item &item)
{
   if (item.name && find_named(items, item.name))
      return false;
   items.push_back(item);
   return true;
}

void
tell_sources(job &capture, void (*drvtrace_source::*callback)(void *, drvtrace_capture *, void *),
             void *queue)
{
   for (const drvtrace_source *source : capture.sources) {
      if (source->*callback)
         guarded([&] { (source->*callback)(source->data, &capture, queue); });
   }
}

void
end_the_past(job &capture)
{
   for (const drvtrace_source *source : capture.sources) {
      if (source->past_ends)
         guarded([&] { source->past_ends(source->data, &capture); });
   }
}

} // namespace

drvtrace_session::drvtrace_session(drvtrace::options settings)
   : options(std::move(settings)), generation(fork_generation())
{
   watch_locked();
}

drvtrace_session::~drvtrace_session()
{
   for (size_t i = sources.size(); i--;) {
      if (sources[i].destroy)
         sources[i].destroy(sources[i].data);
   }
}

bool
drvtrace_session::inherited() const
{
   return generation != fork_generation();
}

bool
drvtrace_session::add_source(const drvtrace_source &source)
{
   const std::lock_guard lock(mutex);
   return !open && add_named(sources, source);
}

bool
drvtrace_session::add_controller(const drvtrace_controller &controller)
{
   const std::lock_guard lock(mutex);
   const std::string_view name = controller.name ? controller.name : "";
   return !open && controller.step && !name.empty() && name != "frame" && name != "renderop" &&
          add_named(controllers, controller);
}

void
drvtrace_session::on_state(void (*changed)(void *, drvtrace_state), void *data)
{
   const std::lock_guard lock(mutex);
   state_callbacks.emplace_back(changed, data);
}

void
drvtrace_session::start(bool trigger_waiting)
{
   const std::lock_guard lock(mutex);
   worker = std::make_unique<drvtrace::worker>("drvtrace", [this] { return work(false); });
   open = true;

   if (!options.has_trigger()) {
      job_ptr capture = make_job(DRVTRACE_REASON_WHOLE_RUN);
      std::erase_if(capture->sources, [](auto *source) { return !source->whole_run; });
      unsaved.push_back(capture);
      tell_sources(*capture, &drvtrace_source::prepare, nullptr);
      tell_sources(*capture, &drvtrace_source::begin, nullptr);
      capture->state = DRVTRACE_STATE_RUNNING;
      whole_run = std::move(capture);
   }

   const bool config_alone = !options.config.empty() && options.trigger_path.empty() &&
                             !options.trigger_frame && !options.wait && !options.per_submit;
   if (trigger_waiting || config_alone || options.trigger_frame == 0u)
      trigger_locked();
   // Whoever made that file is watching for a capture, even if no frame ever comes.
   if (trigger_waiting && current && current->config.empty())
      current->save_past_at_ns = current->trigger_ns + frame_patience_ns;
   watch_locked();
}

void
drvtrace_session::release()
{
   const std::lock_guard lock(mutex);
   released = true;
}

void
drvtrace_session::wake()
{
   const std::lock_guard lock(mutex);
   if (worker)
      worker->wake();
}

void
drvtrace_session::try_wake()
{
   if (const std::unique_lock lock(mutex, std::try_to_lock); lock && worker)
      worker->wake();
}

void
drvtrace_session::watch_window(uint32_t window)
{
   const std::lock_guard lock(mutex);
   if (!open || !options.modes || options.per_submit || is_privileged())
      return;
   if (!hotkey)
      hotkey = std::make_unique<drvtrace::hotkey>([this] { trigger(DRVTRACE_REASON_TRIGGER); });
   hotkey->watch(window);
}

void
drvtrace_session::expect_frames()
{
   // The submits so far were not frames after all.
   if (submits_are_frames() && !frames_expected.exchange(true)) {
      const std::lock_guard lock(mutex);
      counts[DRVTRACE_EVENT_FRAME] = 0;
      last_frame_ns = 0;
      if (current && current->window.running_since &&
          current->window.events == event_bit(DRVTRACE_EVENT_FRAME))
         current->window.running_since = 0;
      watch_locked();
   }
}

void
drvtrace_session::check_frame_triggers(uint64_t frame)
{
   if (options.trigger_frame == frame)
      trigger(DRVTRACE_REASON_TRIGGER);
   if (options.hitch_ns) {
      const uint64_t now = now_ns(), previous = last_frame_ns.exchange(now);
      if (previous && now > previous + options.hitch_ns)
         trigger(DRVTRACE_REASON_HITCH);
   }
}

event_counts
drvtrace_session::read_counts() const
{
   event_counts result;
   std::ranges::copy(counts, result.begin());
   return result;
}

void
drvtrace_session::step(drvtrace_event event, bool after, void *queue) noexcept
{
   guarded([&] {
      if (inherited())
         return;
      const std::lock_guard lock(mutex);
      // A source's own submits are not the application's.
      if (open && !advancing) {
         step_locked(event, after, queue);
         watch_locked();
      }
   });
}

void
drvtrace_session::step_locked(drvtrace_event event, bool after, void *queue)
{
   const bool submit_begins = event == DRVTRACE_EVENT_SUBMIT && !after;
   if (submit_begins && options.per_submit && !current) {
      const job_ptr capture = make_job(DRVTRACE_REASON_TRIGGER, {.config = options.config});
      capture->controller = nullptr;
      capture->window = {.events = event_bit(DRVTRACE_EVENT_SUBMIT)};
      launch_locked(capture);
   }
   if (!current)
      return;

   const job_ptr capture = current;
   const event_counts now = read_counts();
   if (capture->controller || capture->window.events & event_bit(event))
      capture->last_progress_ns = now_ns();

   drvtrace_state target = capture->controller
                              ? capture->controller->step(capture->controller->data, event, after)
                              : capture->window.step(event, after, now);

   // No present opens the first frame, and some applications stop presenting.
   if (submit_begins && !submits_are_frames() && !capture->controller) {
      const bool first = !now[DRVTRACE_EVENT_SUBMIT] && !now[DRVTRACE_EVENT_FRAME];
      if (first || now_ns() > capture->last_progress_ns + frame_patience_ns)
         target = std::max(target, capture->window.step(DRVTRACE_EVENT_FRAME, false, now));
   }
   if (current == capture)
      advance_locked(target, queue);
}

void
drvtrace_session::watch_locked()
{
   const event_counts now = read_counts();
   for (size_t i = 0; i < event_kinds; i++) {
      const auto event = static_cast<drvtrace_event>(i);
      uint64_t from = UINT64_MAX;
      if (open && options.per_submit && event == DRVTRACE_EVENT_SUBMIT)
         from = 0;
      else if (current)
         from = current->controller ? 0 : now[i] + current->window.quiet_events(event, now);
      watch_from[i].store(from, std::memory_order_relaxed);
   }
}

void
drvtrace_session::set_state_locked(drvtrace_state state)
{
   current_state = state;
   // By index, since a callback may add another.
   for (size_t i = 0; i < state_callbacks.size(); i++)
      state_callbacks[i].first(state_callbacks[i].second, state);
}

void
drvtrace_session::advance_locked(drvtrace_state target, void *queue)
{
   const job_ptr capture = current;
   const auto enter = [&](drvtrace_state state, auto callback) {
      capture->state = state;
      capture->last_progress_ns = now_ns();
      advancing = true;
      if (callback)
         tell_sources(*capture, callback, queue);
      advancing = false;
   };

   if (target >= DRVTRACE_STATE_WAITING) {
      const bool began = capture->state == DRVTRACE_STATE_RUNNING;
      current = nullptr;
      enter(DRVTRACE_STATE_WAITING, began ? &drvtrace_source::end : nullptr);
      if (capture->reason != DRVTRACE_REASON_WHOLE_RUN && now_ns() < capture->save_past_at_ns)
         end_the_past(*capture);
      wake();
      if (capture->outcome == latest)
         set_state_locked(DRVTRACE_STATE_WAITING);
      start_next_locked();
      return;
   }
   // A state callback may end the capture, which moves its state past any target.
   while (capture->state < target) {
      const bool prepared = capture->state == DRVTRACE_STATE_PREPARING;
      enter(prepared ? DRVTRACE_STATE_RUNNING : DRVTRACE_STATE_PREPARING,
            prepared ? &drvtrace_source::begin : &drvtrace_source::prepare);
      set_state_locked(capture->state);
   }
}

void
drvtrace_session::launch_locked(const job_ptr &capture)
{
   if (unsaved.size() >= max_unsaved_captures)
      throw std::runtime_error("skipping captures, as 4096 are still to be saved; take fewer");

   unsaved.push_back(capture);
   current = capture;
   latest = capture->outcome;
   // At start-up there is no past yet, so it is saved with the first frames.
   if (capture->config.empty() && released && !options.per_submit) {
      capture->ends_at_trigger = true;
      end_the_past(*capture);
      capture->save_past_at_ns = 0;
      wake();
   }
   set_state_locked(DRVTRACE_STATE_REQUESTED);
   if (current == capture && capture->ends_at_trigger &&
       std::ranges::all_of(capture->sources, holds_only_the_past))
      advance_locked(DRVTRACE_STATE_WAITING, nullptr);
   watch_locked();
}

void
drvtrace_session::start_next_locked()
{
   if (open && !current && retry)
      launch_locked(std::exchange(retry, nullptr));
   else if (open && !current && std::exchange(trigger_pending, false))
      trigger_locked();
   watch_locked();
}

void
drvtrace_session::trigger_locked()
{
   // A trigger that is still waiting for work gives way, so that the new one saves the past now.
   if (current && current->state == DRVTRACE_STATE_REQUESTED && current->config.empty())
      advance_locked(DRVTRACE_STATE_WAITING, nullptr);
   if (current) {
      trigger_pending = true;
      return;
   }
   try {
      launch_locked(make_job(DRVTRACE_REASON_TRIGGER, {.config = options.config}));
   } catch (const std::runtime_error &error) {
      log_error("no capture: %s", error.what());
   }
}

bool
drvtrace_session::save_past_locked(drvtrace_reason reason)
{
   const job_ptr capture = make_job(reason);
   std::erase_if(capture->sources, std::not_fn(holds_only_the_past));
   if (capture->sources.empty())
      return false;
   capture->state = DRVTRACE_STATE_WAITING;
   unsaved.push_back(capture);
   capture->ends_at_trigger = true;
   end_the_past(*capture);
   wake();
   return true;
}

bool
drvtrace_session::trigger(drvtrace_reason reason)
{
   const std::lock_guard lock(mutex);
   if (!open || !options.modes || reason == DRVTRACE_REASON_WHOLE_RUN)
      return false;
   if (reason == DRVTRACE_REASON_TRIGGER) {
      trigger_locked();
      return true;
   }

   if (reason == DRVTRACE_REASON_HITCH) {
      const uint64_t now = now_ns();
      if (hitches_saved == max_hitch_captures ||
          (hitches_saved && now < last_hitch_ns + hitch_interval_ns))
         return false;
      hitches_saved++;
      last_hitch_ns = now;
   } else if (std::exchange(reasons_saved, reasons_saved | 1u << reason) & 1u << reason) {
      return false;
   }
   return save_past_locked(reason);
}

std::shared_ptr<outcome>
drvtrace_session::request(drvtrace::request request)
{
   const std::lock_guard lock(mutex);
   if (!open)
      throw std::runtime_error("the session is not running; request a capture while it is");
   if (current)
      throw std::runtime_error("another capture is under way; wait for it, or cancel it");
   if (request.config.empty() && !request.frames)
      request.config = options.config;
   const job_ptr capture = make_job(DRVTRACE_REASON_TRIGGER, std::move(request));
   launch_locked(capture);
   return capture->outcome;
}

void
drvtrace_session::finish(void *queue, bool cancel, const outcome *only)
{
   const std::lock_guard lock(mutex);
   if (only && only != latest.get())
      return;
   for (const job_ptr &capture : unsaved) {
      if (cancel && capture->outcome == latest)
         capture->cancelled = true;
   }
   if (current && !advancing)
      advance_locked(DRVTRACE_STATE_WAITING, queue);
}

std::optional<std::vector<std::string>>
drvtrace_session::collect()
{
   const std::lock_guard lock(mutex);
   if (current_state != DRVTRACE_STATE_COMPLETED)
      return {};
   auto paths = latest->read().paths;
   set_state_locked(DRVTRACE_STATE_READY);
   return paths;
}
