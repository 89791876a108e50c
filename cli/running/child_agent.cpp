#include "cli/running/child_agent.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "cli/command.hpp"
#include "cli/display/terminal.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/net/address.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

/// A trial that kills its agent does so once in each attempt. The limit is higher than a trial's
/// number of attempts, so that only the trial fails, and not the whole run.
constexpr std::int64_t kMaxAgentExits = 2 * (kLostAgentRetries + 1);
constexpr Seconds kAgentExitWindow{600};

constexpr std::size_t kMaxBytesAtOnce = std::size_t{1} << 20U;

/// What a non-blocking pipe holds now. The limit keeps a fast writer from holding up the caller.
std::string read_available(const io::Fd& pipe) {
  std::string text;
  std::array<char, PIPE_BUF> buffer{};
  while (text.size() < kMaxBytesAtOnce) {
    const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

}  // namespace

ChildAgent::ChildAgent(const Options& options)
    : argv_{io::own_program(),
            "agent",
            "--broker=" + options.broker,
            fmt::format("--dir={}/agent", io::absolute_path(options.state_folder)),
            "--name=" + io::host_name(),
            "--inherit-env",
            "--attached"},
      log_(value_or_throw(io::make_pipe())) {
  fcntl(log_.read.get(), F_SETFL, O_NONBLOCK);
  for (const std::string& name : options.experiments) argv_.push_back("--only=" + name);
  argv_.insert(argv_.end(), options.host_flags.begin(), options.host_flags.end());
  if (options.show_output) {
    argv_.emplace_back("--show-output");
    output_ = value_or_throw(io::make_pipe());
    fcntl(output_.read.get(), F_SETFL, O_NONBLOCK);
    // `run` reads only a few times a second, so a larger pipe lets more lines through.
    fcntl(output_.read.get(), F_SETPIPE_SZ, static_cast<int>(kMaxBytesAtOnce));
  }
}

Result<> ChildAgent::keep_running() {
  if (child_) {
    const auto status = child_->wait(Seconds{0});
    if (!status) return {};
    const Seconds now = io::monotonic_time();
    std::erase_if(exit_times_, [&](Seconds time) { return now - time > kAgentExitWindow; });
    exit_times_.push_back(now);
    if (status->code == kExitBadUsage) return invalid("the agent refused to start");
    if (std::ssize(exit_times_) > kMaxAgentExits) {
      return Failure{FailureCode::system,
                     fmt::format("the agent ended {}, the last with {}",
                                 counted(std::ssize(exit_times_), "time"), status->describe())};
    }
  }
  auto pipe = io::make_pipe();
  if (!pipe) return pipe.failure();
  auto child = io::Child::spawn(
      {.argv = argv_,
       .descriptors = {pipe->read.get(), output_.write.get(), log_.write.get(), -1},
       .own_session = true});
  if (!child) return child.failure();
  child_ = *std::move(child);
  stdin_pipe_ = std::move(pipe->write);
  return {};
}

std::vector<std::string> ChildAgent::take_warnings() const {
  return split_lines(read_available(log_.read));
}

std::vector<std::string> ChildAgent::take_output() {
  if (!output_.read) return {};
  unfinished_line_ += read_available(output_.read);
  const std::size_t whole = unfinished_line_.rfind('\n') + 1;
  std::vector<std::string> lines = split_lines(std::string_view{unfinished_line_}.substr(0, whole));
  unfinished_line_.erase(0, whole);
  return lines;
}

std::vector<io::Pollable> ChildAgent::pollables() const {
  if (!child_) return {};
  std::vector<io::Pollable> items{{.fd = child_->fd()}, {.fd = log_.read.get()}};
  if (output_.read) items.push_back({.fd = output_.read.get()});
  return items;
}

void ChildAgent::stop(const io::Signals& signals, const OutputHandler& on_output) {
  if (!child_) return;
  child_->signal(SIGTERM);
  while (!child_->wait(Seconds{0})) {
    std::vector<io::Pollable> items = pollables();
    items.push_back({.fd = signals.fd()});
    io::poll(items, Seconds{1});
    on_output(take_output());
    say(take_warnings());
    if (signals.take()) child_->signal(SIGTERM);
  }
  child_.reset();
  on_output(take_output());
}

ChildAgent::~ChildAgent() { say(take_warnings()); }

}  // namespace tunemq::cli
