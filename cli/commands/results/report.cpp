/// `tunemq report` writes the page that gateway/report.hpp makes to a file.

#include "gateway/report.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "io/files/files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

/// A regular file is replaced atomically. A link, a pipe or a device, such as /dev/stdout, is
/// opened and written to.
Result<> write_page(const std::string& path, std::string_view page) {
  struct stat present{};
  if (::lstat(path.c_str(), &present) != 0 || S_ISREG(present.st_mode)) {
    return io::replace_file(path, page);
  }
  const io::Fd file{::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)};
  return file ? io::write_all(file.get(), page) : io::system_failure("cannot write " + path);
}

class ReportCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Write an experiment's dashboard as one HTML file that needs no server");
    arguments.option("NAME", "", name_, "The experiment; may be left out when there is only one");
    arguments.option("-o,--output", "FILE", output_,
                     "Where to write it, or - for stdout (default: NAME.html)");
    broker_.describe(arguments);
    arguments.examples({"tunemq report", "tunemq report digits -o digits.html"});
  }

  Result<int> run() override {
    const BrokerConnection connection = broker_.connect();
    const Experiment experiment = connection.client.experiment(name_.value_or(""));
    const std::string page = gateway::make_report(connection.client, experiment);
    if (output_ == "-") {
      value_or_throw(io::write_all(STDOUT_FILENO, page));
      return kExitSuccess;
    }
    std::string file = experiment.name() + ".html";
    std::ranges::replace(file, '/', '_');
    file = output_.value_or(file);
    const Result<> written = write_page(file, page);
    if (!written) return invalid(written.failure().message);
    say(fmt::format("Wrote {} ({}).", file, format_size(std::ssize(page))));
    return kExitSuccess;
  }

 private:
  BrokerArguments broker_;
  std::optional<std::string> name_;
  std::optional<std::string> output_;
};

const Registration<ReportCommand> kReportCommand{"report"};

}  // namespace
}  // namespace tunemq::cli
