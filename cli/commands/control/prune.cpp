/// `tunemq prune` deletes experiments that ended long ago, or only their files.

#include <fmt/format.h>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/base/quantities.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class PruneCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Delete experiments that ended long ago, unless another one needs them");
    arguments.option("--older-than", "DURATION", older_than_,
                     "The least time since an experiment ended, such as 30d");
    arguments.flag("--files-only", files_only_,
                   "Keep the results; delete only logs, checkpoints and artifacts");
    arguments.flag("--dry-run", dry_run_, "Show what would be deleted, and delete nothing");
    arguments.flag("--json", json_, "Print the experiments' statuses as JSON");
    broker_.describe(arguments);
    arguments.examples(
        {"tunemq prune --older-than 30d --dry-run", "tunemq prune --older-than 7d --files-only"});
  }

  Result<int> run() override {
    // Elsewhere a bare number is seconds. Someone who meant days would lose all their results.
    if (const auto number = parse_integer(older_than_); number && *number != 0) {
      return invalid(fmt::format("--older-than needs a unit, as in {0}d or {0}h", older_than_));
    }
    const Result<Seconds> age = parse_duration(older_than_);
    if (!age) return invalid("--older-than: " + age.failure().message);
    const PruneOptions options{*age, files_only_};
    const BrokerConnection connection = broker_.connect();
    const std::vector<ExperimentStatus> chosen =
        dry_run_ ? connection.client.prunable(options) : connection.client.prune(options);
    if (json_) {
      print_json(to_value(chosen));
    } else if (chosen.empty()) {
      say("There is nothing to prune.");
    } else {
      print_chosen(chosen);
    }
    return kExitSuccess;
  }

 private:
  void print_chosen(const std::vector<ExperimentStatus>& chosen) const {
    std::vector<Row> rows;
    std::int64_t bytes = 0;
    for (const ExperimentStatus& status : chosen) {
      rows.push_back({status.name, status.owner.value_or(""), std::string(name_of(status.state)),
                      status.ended ? describe_age(*status.ended) : "", format_size(status.size)});
      bytes += status.size;
    }
    print_table({"name", "owner", "state", "ended", "size"}, rows);
    say(fmt::format("{} {}{}, {} in all.", dry_run_ ? "Would delete" : "Deleted",
                    files_only_ ? "the files of " : "", counted(std::ssize(chosen), "experiment"),
                    format_size(bytes)));
  }

  BrokerArguments broker_;
  std::string older_than_;
  bool files_only_ = false;
  bool dry_run_ = false;
  bool json_ = false;
};

const Registration<PruneCommand> kPruneCommand{"prune"};

}  // namespace
}  // namespace tunemq::cli
