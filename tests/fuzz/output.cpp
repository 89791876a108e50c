/// Reads the input as what a trial prints, and as what it writes to its report socket.
#include <algorithm>

#include "agent/core/errors/cause.hpp"
#include "agent/core/output/reader.hpp"
#include "agent/core/trial_requests.hpp"
#include "schemas/base/utf8.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq::agent {
namespace {

const OutputRules& rules() {
  static const OutputRules kRules = *OutputRules::compile(
      Spec{.objectives = {{"loss"}}, .metrics = {"val/acc"}, .pattern = R"(took (?P<time>\S+))"});
  return kRules;
}

Output read_in_pieces(OutputReader& reader, std::string_view bytes, std::size_t piece) {
  Output all;
  const auto add = [&](const Output& output) {
    all.log += output.log;
    all.reports.insert(all.reports.end(), output.reports.begin(), output.reports.end());
  };
  for (std::size_t start = 0; start < bytes.size(); start += piece) {
    add(reader.feed(Stream::out, bytes.substr(start, piece)));
  }
  add(reader.finish());
  return all;
}

void check_error(const TrialError& error) {
  ensure(utf8::is_valid(error.type) && utf8::is_valid(error.message) &&
             utf8::is_valid(error.traceback) && utf8::is_valid(error.log_tail),
         "an error is valid UTF-8");
}

void read_output(std::string_view bytes) {
  OutputReader reader(rules());
  OutputReader other(rules());
  const Output whole = read_in_pieces(reader, bytes, bytes.size());
  const Output cut = read_in_pieces(other, bytes, 1 + (bytes.size() % 7));
  ensure(whole.log == cut.log && whole.reports.size() == cut.reports.size(),
         "it makes no difference where the bytes are cut");
  ensure(std::ranges::all_of(reader.seen_names(), utf8::is_valid), "names are valid UTF-8");
  check_error(explain_exit({.code = 1}, reader.recent(), "/code"));
  check_error(explain_exit({.signal = 6}, reader.recent(), "/code"));

  TrialRequests requests;
  for (const auto& message : SocketReader().feed(bytes)) {
    if (!message) {
      ensure(utf8::is_valid(message.failure().message), "a refusal is valid UTF-8");
    } else if (const auto* report = std::get_if<SocketReport>(&*message)) {
      ensure(reader.accept(*report).reported.report.metrics.size() <= report->metrics.size(),
             "no metric is made up");
    } else if (const auto* request = std::get_if<TrialRequest>(&*message)) {
      const std::string answer = requests.answer(*request, {}, /*may_record=*/true).answer;
      ensure(utf8::is_valid(answer) && answer.find('\n') + 1 == answer.size(),
             "an answer is one line");
    } else {
      check_error(explain_stated_error(std::get<StatedError>(*message), "", "/code"));
    }
  }
}

}  // namespace
}  // namespace tunemq::agent

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tunemq::agent::read_output(tunemq::as_text(data, size));
  return 0;
}
