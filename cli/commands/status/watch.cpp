/// `tunemq watch` prints an experiment's events, or the results feed, as they happen.

#include <fmt/format.h>

#include "cli/display/progress.hpp"
#include "client/hidden_env.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kLongestLine = 200;

/// Lists the event's fields whatever its type, so that events of a newer broker show too.
std::string describe_event(const Event& event) {
  std::string line = fmt::format("{} {} {}", event.seq, local_time(event.time), event.type);
  for (const auto& [key, value] : event.data) {
    if (key == "seq" || key == "time" || key == "type" || value.is_null()) continue;
    const auto* map = value.get_if<Map>();
    if (map != nullptr && map->empty()) continue;
    line += fmt::format(
        " {}={}", key,
        map != nullptr ? fmt::format("{{{}}}", describe_params(*map)) : brief_value(value));
  }
  return shorten(printable_line(line), kLongestLine);
}

std::string describe_record(const FeedRecord& record) {
  std::string line = std::to_string(record.cursor.after);
  if (record.time) line += " " + local_time(*record.time);
  line += fmt::format(" {} {}", record.experiment, record.type);
  if (const auto& trial = record.trial) {
    line += fmt::format(" trial {} {}{} {{{}}}", trial->trial, name_of(trial->state),
                        trial->score ? " score=" + format_number(*trial->score) : "",
                        describe_params(trial->params));
  }
  return shorten(printable_line(line), kLongestLine);
}

class WatchCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Print an experiment's events as they happen, until it ends");
    arguments.option("NAME", "", name_, "The experiment; may be left out when there is only one");
    arguments.flag("--json", json_, "Print each as one line of JSON");
    arguments.option(
        "--after", "SEQ", after_word_,
        "Start after this event, or with `now` after the latest (default: 0, for all)");
    arguments.flag("--feed", feed_, "Follow the results feed of all experiments, without end");
    broker_.describe(arguments);
    arguments.examples({"tunemq watch digits", "tunemq watch digits --json --after 120",
                        "tunemq watch --feed --json --after now"});
  }

  Result<int> run() override {
    if (feed_ && name_) return invalid("--feed covers all experiments, and takes no NAME");
    const std::string word = after_word_.value_or("0");
    const std::optional<std::int64_t> after = parse_integer(word);
    if (after ? *after < 0 : word != "now") {
      return invalid(fmt::format("--after takes a number from 0, or `now`; got '{}'", word));
    }
    bool started = false;
    const BrokerConnection connection = broker_.connect({.on_connection = [&](bool connected) {
      if (started) announce_connection(connected);
    }});
    // This fails now if the address is wrong. A stream would keep trying for ever.
    const FeedCursor now = connection.client.feed_end();
    started = true;
    if (feed_) return watch_feed(connection.client, after ? FeedCursor{*after} : now);
    const Experiment experiment = connection.client.experiment(name_.value_or(""));
    return watch_events(experiment, after ? *after : experiment.progress().seq);
  }

 private:
  [[nodiscard]] int watch_events(const Experiment& experiment, std::int64_t after) const {
    for (const Event& stored : experiment.events(after)) {
      const Event event = with_hidden_env(stored);
      if (json_) {
        print_json(event.data);
      } else {
        print(describe_event(event));
      }
    }
    return exit_status_of(experiment.progress());
  }

  [[nodiscard]] int watch_feed(const Client& client, const FeedCursor& from) const {
    for (const FeedRecord& record : client.results(from)) {
      if (record.missed > 0)
        say(fmt::format("The feed no longer has {}.", counted(record.missed, "record")));
      if (json_) {
        print_json_text(record.json);
      } else {
        print(describe_record(record));
      }
    }
    return kExitSuccess;
  }

  BrokerArguments broker_;
  std::optional<std::string> name_;
  std::optional<std::string> after_word_;
  bool json_ = false;
  bool feed_ = false;
};

const Registration<WatchCommand> kWatchCommand{"watch"};

}  // namespace
}  // namespace tunemq::cli
