#include "cli/folder_broker.hpp"

#include <fmt/format.h>

#include <tuple>

#include "cli/display/terminal.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/files/state_folder.hpp"
#include "schemas/base/text.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

constexpr std::int64_t kBrokerDeathsToGiveUp = 5;
constexpr Seconds kBrokerDeathWindow{120};
constexpr std::size_t kBrokerLogLines = 3;

/// The end of a dead broker's log, indented. The next broker overwrites the file.
std::vector<std::string> last_log_lines(const io::StateFolder& folder) {
  const auto log = io::read_file(folder.broker_log());
  std::vector<std::string> lines = split_lines(log ? *log : "");
  if (lines.size() > kBrokerLogLines) lines.erase(lines.begin(), lines.end() - kBrokerLogLines);
  for (std::string& line : lines) line.insert(0, "  | ");
  return lines;
}

}  // namespace

FolderBroker::FolderBroker(std::string folder, bool create)
    : folder_(std::move(folder)),
      hold_(value_or_throw(LocalBroker::open(folder_, io::own_program(), create))) {}

void FolderBroker::on_connection(bool connected) {
  const std::scoped_lock lock{mutex_};
  connected_ = connected;
}

void FolderBroker::restart_if_dead() {
  const std::scoped_lock lock{mutex_};
  if (connected_) return;
  if (!io::StateFolder::has_state(folder_)) {
    throw NotFoundError(fmt::format("the state folder {} was removed", folder_));
  }
  const io::StateFolder state = value_or_throw(io::StateFolder::open(folder_));
  if (io::holder_of(state.broker_lock())) return;

  const Seconds now = io::monotonic_time();
  std::erase_if(death_times_, [&](Seconds time) { return now - time > kBrokerDeathWindow; });
  death_times_.push_back(now);
  const bool gives_up = std::ssize(death_times_) >= kBrokerDeathsToGiveUp;
  say(fmt::format("The broker of {} has died{}.", folder_, gives_up ? "" : "; starting another"));
  say(last_log_lines(state));
  if (gives_up) {
    throw UnreachableError(fmt::format(
        "the broker keeps dying, {} so far. Its log is {}; if that names no cause, the system may "
        "have killed it for lack of memory",
        counted(std::ssize(death_times_), "time"), state.broker_log()));
  }
  // Opening the folder starts a broker, and `hold_` then keeps it running. If it does not start,
  // the next call counts that as another death.
  std::ignore = LocalBroker::open(folder_, io::own_program(), false);
}

void FolderBroker::note_progress() {
  const std::scoped_lock lock{mutex_};
  death_times_.clear();
}

}  // namespace tunemq::cli
