/// `tunemq audit` prints who changed what, and when.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class AuditCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Show who submitted, changed, cancelled, deleted or drained what, and when");
    arguments.option("NAME", "", target_, "Only what was done to this experiment or agent");
    arguments.option("--after", "ID", after_, "Start after this record (default: 0, for all)");
    arguments.flag("--json", json_, "Print JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq audit", "tunemq audit digits --json"});
  }

  Result<int> run() override {
    if (after_.value_or(0) < 0) return invalid("--after cannot be negative");
    const BrokerConnection connection = broker_.connect();
    std::vector<AuditRecord> records;
    for (const AuditRecord& record : connection.client.audit(after_.value_or(0))) {
      if (!target_ || record.target == *target_) records.push_back(record);
    }
    if (json_) {
      print_json(to_value(records));
    } else if (records.empty()) {
      say("There are no such records.");
    } else {
      print_table({"id", "time", "who", "action", "target", "detail"}, [&](const auto& visit) {
        for (const AuditRecord& record : records) {
          visit({std::to_string(record.id), local_time(record.time), record.who, record.action,
                 record.target, record.detail});
        }
      });
    }
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::optional<std::string> target_;
  std::optional<std::int64_t> after_;
  bool json_ = false;
};

const Registration<AuditCommand> kAuditCommand{"audit"};

}  // namespace
}  // namespace tunemq::cli
