/// `tunemq suggest` lets a shell script ask for a parameter while it runs as a trial.

#include <fmt/format.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "io/files/fd.hpp"
#include "schemas/import/inline_values.hpp"
#include "schemas/spec/grammar/words.hpp"
#include "tunemq/trial.hpp"

namespace tunemq::cli {
namespace {

class SuggestCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary(
        "Inside a trial: print a value for a parameter that the spec need not declare");
    arguments.option("NAME", "", name_, "The parameter's name");
    arguments.option("DOMAIN", "", domain_, "Its values, written as for -p");
    arguments.examples({"lr=$(tunemq suggest lr 'loguniform(1e-5,0.1)')",
                        "optimizer=$(tunemq suggest optimizer adam,sgd)"});
  }

  Result<int> run() override {
    const Result<std::string> value = ask();
    if (!value) return value.failure();
    // The value goes to a script, so its text is not made safe for a terminal.
    if (auto written = io::write_all(STDOUT_FILENO, *value + '\n'); !written)
      return written.failure();
    return kExitSuccess;
  }

 private:
  Result<std::string> ask() const {
    try {
      return as_written(tunemq::Trial().suggest<std::string>(name_, domain_));
    } catch (const std::invalid_argument& refusal) {
      return invalid(refusal.what());
    } catch (const std::system_error& error) {
      return Failure{FailureCode::unreachable,
                     fmt::format("the trial's agent is gone: {}", error.code().message())};
    }
  }

  /// As with `-p`, a number such as `007` or `3.10` keeps its spelling.
  [[nodiscard]] std::string as_written(const std::string& value) const {
    for (const std::string& spelling : formats::inline_spellings(domain_)) {
      const std::optional<Value> number = grammar::parse_decimal(spelling);
      if (number && format_value(*number) == value) return spelling;
    }
    return value;
  }

  std::string name_;
  std::string domain_;
};

const Registration<SuggestCommand> kSuggestCommand{"suggest"};

}  // namespace
}  // namespace tunemq::cli
