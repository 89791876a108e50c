#include "agent/workspace/setup_run.hpp"

#include <fmt/format.h>

namespace tunemq::agent {

SetupRun::SetupRun(std::unique_ptr<SupervisedTree> tree, const Spec& spec, std::string workdir,
                   Seconds now)
    : tree_(std::move(tree)),
      workdir_(std::move(workdir)),
      // Only `idle` applies. The other watchdogs are sized for a trial, and a setup may take
      // longer.
      watchdog_({{.idle = spec.watchdog.idle}}, now) {}

std::string SetupRun::advance(PollSet& poll_set, Seconds now) {
  const std::optional<supervisor::Event> event = tree_->next_event(poll_set, now);
  std::string log;
  for (std::vector<OutputPiece> pieces; !(pieces = tree_->read_output(poll_set)).empty();) {
    watchdog_.on_output(now);
    for (const OutputPiece& piece : pieces) log += reader_.feed(piece.stream, piece.bytes).log;
  }
  if (const auto* usage = event ? std::get_if<supervisor::Usage>(&*event) : nullptr) {
    watchdog_.on_usage(as_tree_usage(*usage), now);
  }
  if (const auto* exited = event ? std::get_if<supervisor::Exited>(&*event) : nullptr) {
    log += reader_.finish().log;
    on_exit(*exited, now);
  } else if (!alarm_) {
    alarm_ = watchdog_.alarm(now);
    if (alarm_) tree_->send(supervisor::EndRequest{.grace = Seconds{1}, .explain = true});
  }
  return log;
}

void SetupRun::on_exit(const supervisor::Exited& exited, Seconds now) {
  finished_ = true;
  const std::string output = reader_.recent();
  if (alarm_) alarm_->traceback = tidy_stacks(exited.stacks, workdir_);
  if (const auto cause = alarm_ ? alarm_ : tree_->explain(exited, output, workdir_)) {
    const std::string type = cause->kind == ErrorKind::exception ? cause->type + ": " : "";
    error_ = {ErrorKind::launch, "setup", fmt::format("setup failed: {}{}", type, cause->message),
              cause->traceback, log_tail(output)};
  }
  tree_->recycle(now);
}

}  // namespace tunemq::agent
