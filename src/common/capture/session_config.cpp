// Turns a request, plain or in PAL's JSON, into a capture with its controller and sources.
#include "common/capture/config.hpp"
#include "common/capture/session.hpp"

#include <algorithm>

using namespace drvtrace;

namespace {

template <typename Item>
std::vector<std::string_view>
names_of(std::vector<std::string_view> names, const std::vector<Item> &items)
{
   for (const Item &item : items) {
      if (item.name)
         names.emplace_back(item.name);
   }
   return names;
}

void
refuse_if(config_object &entry, const char *cause)
{
   if (cause)
      entry.refuse("config", std::string("is refused: ") + cause);
}

// The `controllers` array is PAL's older form.
std::optional<config_object>
controller_entry(config_object &root)
{
   std::vector<config_object> entries = root.list("controllers");
   if (root.has("controller"))
      entries.push_back(root.object("controller"));
   if (entries.size() > 1)
      root.refuse("controllers", "gives more than one controller; keep one");
   return entries.empty() ? std::nullopt : std::optional(entries[0]);
}

} // namespace

drvtrace_session::job_ptr
drvtrace_session::make_job(drvtrace_reason reason, drvtrace::request request)
{
   auto capture = std::make_shared<job>(options, reason);
   capture->window.length = request.frames ? request.frames : options.frames;
   capture->config = request.config;
   capture->request = std::move(request);
   for (const drvtrace_source &source : sources) {
      if (source.modes & options.modes)
         capture->sources.push_back(&source);
   }
   std::stable_partition(capture->sources.begin(), capture->sources.end(),
                         [](auto *source) { return !source->name; });
   if (!capture->config.empty())
      configure(*capture, read_counts());
   return capture;
}

void
drvtrace_session::configure(job &capture, const event_counts &now)
{
   if (capture.config.size() > max_config_bytes)
      throw config_error("the configuration is larger than the limit of 32 KiB; shorten it");
   config_object root = config_object::parse(capture.config);
   std::optional<config_object> entry = controller_entry(root);
   std::vector<config_object> source_entries = root.list("sources");
   root.no_other_keys();

   if (entry) {
      const size_t index = entry->choice("name", names_of({"frame", "renderop"}, controllers));
      config_object settings = entry->object("config");
      entry->no_other_keys();
      if (index == 0) {
         capture.window = window::of_frames(settings, now);
      } else if (index == 1) {
         if (options.no_render_ops)
            entry->refuse("name",
                          "is renderop, which needs a driver that links drvtrace; use frame");
         capture.window = window::of_render_ops(settings, now);
      } else {
         const drvtrace_controller &controller = controllers[index - 2];
         if (controller.configure)
            refuse_if(*entry, controller.configure(controller.data, settings.json().c_str()));
         capture.controller = &controller;
      }
   }

   if (!source_entries.empty())
      std::erase_if(capture.sources, [](const drvtrace_source *source) { return source->name; });
   // An RDF file always holds its configuration, so that name needs no source.
   const std::vector<std::string_view> names = names_of({"traceconfig"}, sources);
   for (config_object &source_entry : source_entries) {
      const std::string_view name = names[source_entry.choice("name", names)];
      const config_object settings = source_entry.object("config");
      source_entry.no_other_keys();
      const drvtrace_source *source = find_named(sources, name);
      if (source && std::ranges::count(capture.sources, source))
         source_entry.refuse("name", "repeats an earlier source; remove one");

      if (source && source->configure)
         refuse_if(source_entry,
                   source->configure(source->data, &capture, settings.json().c_str()));
      else
         settings.no_other_keys();
      if (source)
         capture.sources.push_back(source);
   }
}
