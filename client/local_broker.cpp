#include "client/local_broker.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <thread>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/files/state_folder.hpp"
#include "io/process/process.hpp"

namespace tunemq {
namespace {

/// How long to wait while another client starts a broker, which may have a long journal to load.
constexpr Seconds kStartTimeout{600};
constexpr Seconds kExitTimeout{30};
constexpr Seconds kExitPoll{0.001};

Result<io::Fd> wait_for_lock(const std::string& path, io::Lock kind) {
  auto lock = io::lock_file(path, kind, kStartTimeout);
  if (lock && !*lock) return Failure{FailureCode::unreachable, "another process holds " + path};
  return lock;
}

/// Finds in the broker's log why it would not start.
Failure read_start_failure(const io::StateFolder& folder, const io::ExitStatus& status) {
  constexpr std::string_view kMark = "\ntunemq: ";
  const auto content = io::read_file(folder.broker_log());
  std::string log = "\n" + (content ? *content : "");
  while (log.ends_with('\n')) log.pop_back();
  const std::size_t mark = log.rfind(kMark);
  return {FailureCode::unreachable, mark != std::string::npos
                                        ? log.substr(mark + kMark.size())
                                        : fmt::format("the broker ended with {}; see {}",
                                                      status.describe(), folder.broker_log())};
}

Result<> start_broker(const io::StateFolder& folder, const std::string& program) {
  auto ready = io::make_pipe();
  if (!ready) return ready.failure();
  const io::Fd log{
      ::open(folder.broker_log().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  if (!log) return io::system_failure("cannot write " + folder.broker_log());
  auto broker =
      io::Child::spawn({.argv = {program, "broker", "--dir", folder.path(), "--on-demand"},
                        .descriptors = {-1, ready->write.get(), log.get(), -1},
                        .own_session = true});
  if (!broker) return broker.failure();
  ready->write.reset();

  const auto said = io::read_to_end(ready->read.get());
  if (!said || said->empty()) return read_start_failure(folder, broker->wait());
  broker->release();
  return {};
}

}  // namespace

Result<LocalBroker> LocalBroker::open(const std::string& folder, const std::string& program,
                                      bool create) {
  if (!create && !io::StateFolder::has_state(folder)) {
    return Failure{FailureCode::not_found,
                   fmt::format("there are no experiments in {}; start one with tunemq run, or name "
                               "its --dir or --broker",
                               folder)};
  }
  const auto state = io::StateFolder::open(folder);
  if (!state) return state.failure();
  // A broker that is exiting holds this lock exclusively, so this waits until it is gone.
  auto hold = wait_for_lock(state->users_lock(), io::Lock::shared);
  if (!hold) return hold.failure();
  const auto turn = wait_for_lock(state->start_lock(), io::Lock::exclusive);
  if (!turn) return turn.failure();
  if (!io::holder_of(state->broker_lock())) {
    if (auto started = start_broker(*state, program); !started) return started.failure();
  }

  LocalBroker broker;
  broker.folder_ = state->path();
  broker.address_ = "ipc://" + state->socket("broker.sock");
  broker.users_lock_ = *std::move(hold);
  return broker;
}

LocalBroker::~LocalBroker() {
  if (!users_lock_) return;
  // Unlock before closing. Closing alone wakes the broker a moment before the kernel releases the
  // lock, so the broker would find it still held.
  const struct flock unlock{.l_type = F_UNLCK};
  ::fcntl(users_lock_.get(), F_OFD_SETLK, &unlock);
  users_lock_.reset();

  if (!io::exists(folder_)) return;
  const auto state = io::StateFolder::open(folder_);
  const Seconds deadline = io::monotonic_time() + kExitTimeout;
  while (state && io::holder_of(state->on_demand_lock()) &&
         io::holder_of(state->users_lock()) != io::Lock::shared &&
         io::monotonic_time() < deadline) {
    std::this_thread::sleep_for(kExitPoll);
  }
}

}  // namespace tunemq
