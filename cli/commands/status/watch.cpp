/// `tunemq watch` prints an experiment's events, or the results feed, as they happen.

#include <fmt/format.h>

#include <array>
#include <ctime>
#include <tuple>

#include "cli/display/progress.hpp"
#include "client/hidden_env.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kLongestLine = 200;

std::string clock_time(Seconds unix_time) {
  const auto whole = static_cast<std::time_t>(unix_time.count());
  std::tm parts{};
  std::array<char, 16> text{};
  std::strftime(text.data(), text.size(), "%H:%M:%S", localtime_r(&whole, &parts));
  return text.data();
}

/// Lists the event's fields whatever its type, so that events of a newer broker show too.
std::string describe_event(const Event& event) {
  std::string line = fmt::format("{} {} {}", event.seq, clock_time(event.time), event.type);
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
  std::string line = fmt::format("{} {} {}", record.cursor.after, record.experiment, record.type);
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
    arguments.option("--after", "SEQ", after_, "Start after this event (default: 0, for all)");
    arguments.flag("--feed", feed_, "Follow the results feed of all experiments, without end");
    broker_.describe(arguments);
    arguments.examples({"tunemq watch digits", "tunemq watch digits --json --after 120",
                        "tunemq watch --feed --json"});
  }

  Result<int> run() override {
    if (feed_ && name_) return invalid("--feed covers all experiments, and takes no NAME");
    if (after_ && *after_ < 0) return invalid("--after cannot be negative");
    bool started = false;
    const BrokerConnection connection = broker_.connect({.on_connection = [&](bool connected) {
      if (started) announce_connection(connected);
    }});
    std::ignore =
        // Fail now if the address is wrong. A stream would keep trying for ever.
        connection.client.hello();
    started = true;
    return feed_ ? watch_feed(connection.client)
                 : watch_events(connection.client.experiment(name_.value_or("")));
  }

 private:
  [[nodiscard]] int watch_events(const Experiment& experiment) const {
    for (const Event& stored : experiment.events(after_.value_or(0))) {
      const Event event = with_hidden_env(stored);
      if (json_) {
        print_json(event.data);
      } else {
        print(describe_event(event));
      }
    }
    return exit_status_of(experiment.status());
  }

  [[nodiscard]] int watch_feed(const Client& client) const {
    for (const FeedRecord& record : client.results({.after = after_.value_or(0)})) {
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
  std::optional<std::int64_t> after_;
  bool json_ = false;
  bool feed_ = false;
};

const Registration<WatchCommand> kWatchCommand{"watch"};

}  // namespace
}  // namespace tunemq::cli
