/// Implements the calls of Experiment with which a program evaluates trials itself.

#include "client/holders.hpp"
#include "client/session.hpp"
#include "io/files/hash.hpp"

namespace tunemq {
namespace {

request::Tell tell_about(const Experiment& experiment, TrialNumber number) {
  return {.key = io::random_id(), .experiment = experiment.id().text, .trial = number};
}

}  // namespace

std::optional<TrialRecord> Experiment::ask() const {
  request::Ask ask{.key = io::random_id(), .experiment = id_.text, .holder = own_holder_name()};
  while (true) {
    auto reply = session_->call(ask);
    if (reply.holders_to_check.empty()) return std::move(reply.trial);
    for (const std::string& holder : reply.holders_to_check)
      ask.alive[holder] = holder_may_be_alive(holder);
  }
}

Value Experiment::suggest(TrialNumber number, const std::string& name, const Value& domain) const {
  return session_->call(request::Suggest{id_.text, number, {{name, domain}}}).values.at(name);
}

void Experiment::set_attrs(TrialNumber number, const Map& attrs) const {
  request::Tell tell = tell_about(*this, number);
  tell.done = false;
  tell.attrs = attrs;
  session_->call(tell);
}

Verdict Experiment::report(TrialNumber number, Step step, const Metrics& metrics) const {
  request::Tell tell = tell_about(*this, number);
  tell.done = false;
  tell.step = step;
  tell.metrics = metrics;
  return session_->call(tell).verdict;
}

void Experiment::tell(TrialNumber number, const Metrics& metrics, const Map& attrs) const {
  request::Tell tell = tell_about(*this, number);
  tell.metrics = metrics;
  tell.attrs = attrs;
  session_->call(tell);
}

void Experiment::prune(TrialNumber number, const std::string& reason) const {
  request::Tell tell = tell_about(*this, number);
  tell.pruned = reason;
  session_->call(tell);
}

void Experiment::fail(TrialNumber number, const TrialError& error) const {
  request::Tell tell = tell_about(*this, number);
  tell.error = error;
  session_->call(tell);
}

}  // namespace tunemq
