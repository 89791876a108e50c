/// Implements those calls of Experiment that are requests to the broker. The calls that move files
/// are in trial_files.cpp and export.cpp.

#include "tunemq/experiment.hpp"

#include <algorithm>

#include "client/paged_stream.hpp"
#include "client/session.hpp"
#include "io/clock.hpp"
#include "io/files/hash.hpp"
#include "schemas/spec/stored_spec.hpp"

namespace tunemq {
namespace {

/// A trial with its reports can be large, so a page of those is shorter.
constexpr std::int64_t kDetailsPerPage = 100;

/// Tells the codec how to read the three fields that every event has.
struct EventHeader {
  Event event;

  static void fields(auto& self, auto& field) {
    field("seq", self.event.seq);
    field("type", self.event.type);
    field("time", self.event.time);
  }
};

EventPage read_page(Session& session, const request::ReadEvents& request, RequestKind kind) {
  auto reply = session.call(request, kind);
  EventPage page{.ended = reply.ended};
  for (Map& data : reply.events) {
    page.events.push_back(value_or_throw(from_value<EventHeader>(data)).event);
    page.events.back().data = std::move(data);
  }
  return page;
}

Stream<TrialDetail> stream_trials(std::shared_ptr<Session> session, request::GetTrials request) {
  return paged_stream<TrialDetail>(
      [session = std::move(session), request = std::move(request)]() mutable {
        auto page = session->call(request).trials;
        if (!page.empty()) request.from = page.back().record.trial + 1;
        return page;
      });
}

}  // namespace

Experiment::Experiment(std::shared_ptr<Session> session, const ExperimentStatus& status)
    : session_(std::move(session)), id_(status.id), name_(status.name) {}

ExperimentStatus Experiment::status() const { return session_->call(request::GetStatus{id_.text}); }

ExperimentStatus Experiment::wait(std::optional<Seconds> limit) const {
  const Seconds start = io::monotonic_time();
  while (true) {
    const Seconds left = limit ? *limit - (io::monotonic_time() - start) : Seconds::max();
    const Seconds hold = std::clamp(left, Seconds{0}, kLongestPoll);
    auto status = session_->call(request::GetStatus{id_.text, hold}, RequestKind::stream);
    if (is_finished(status.state) || left <= kLongestPoll) return status;
  }
}

Stream<Event> Experiment::events(std::int64_t after) const {
  return paged_stream<Event>([session = session_, id = id_, after]() mutable {
    while (true) {
      EventPage page = read_page(*session, {id.text, after, kLongestPoll}, RequestKind::stream);
      if (!page.events.empty()) after = page.events.back().seq;
      if (!page.events.empty() || page.ended) return std::move(page.events);
    }
  });
}

EventPage Experiment::read_events(std::int64_t after, Seconds wait) const {
  return read_page(*session_, {id_.text, after, std::min(wait, kLongestPoll)}, RequestKind::call);
}

Spec Experiment::spec() const {
  const request::GetSpec request{.experiment = id_.text, .all_keys = true};
  return value_or_throw(read_stored_spec(session_->call(request).spec));
}

std::optional<TrialRecord> Experiment::best() const { return status().best; }

std::vector<TrialRecord> Experiment::front() const {
  return session_->call(request::GetFront{id_.text}).trials;
}

Stream<TrialRecord> Experiment::trials(TrialNumber from) const {
  return Stream<TrialRecord>{
      [details =
           stream_trials(session_, {id_.text, from})]() mutable -> std::optional<TrialRecord> {
        auto detail = details.next();
        if (!detail) return std::nullopt;
        return std::move(detail->record);
      }};
}

Stream<TrialDetail> Experiment::trial_details(TrialNumber from) const {
  return stream_trials(session_, {id_.text, from, kDetailsPerPage, true});
}

std::vector<TrialDetail> Experiment::read_trials(TrialNumber from, std::int64_t limit,
                                                 bool details) const {
  return session_->call(request::GetTrials{id_.text, from, limit, details}).trials;
}

std::vector<ErrorGroup> Experiment::errors() const {
  return session_->call(request::GetErrors{id_.text}).errors;
}

std::map<std::string, double> Experiment::importances() const {
  return session_->call(request::GetImportances{id_.text}).importances;
}

std::string Experiment::stack(TrialNumber number) const {
  return session_->call(request::GetStack{id_.text, number}).text;
}

void Experiment::pause() const {
  session_->call(request::Control{id_.text, request::Action::pause});
}

void Experiment::resume() const {
  session_->call(request::Control{id_.text, request::Action::resume});
}

void Experiment::cancel() const {
  session_->call(request::Control{id_.text, request::Action::cancel});
}

void Experiment::close() const {
  session_->call(request::Control{id_.text, request::Action::close});
}

void Experiment::remove() const {
  try {
    session_->call(request::Control{id_.text, request::Action::remove});
  } catch (const NotFoundError&) {
    return;  // It is gone already, perhaps because this request was resent after it took effect.
  }
}

void Experiment::cancel_trial(TrialNumber number) const {
  session_->call(request::StopTrial{id_.text, number});
}

ExperimentStatus Experiment::update(const Map& changes) const {
  return session_->call(request::Update{id_.text, changes});
}

std::vector<TrialNumber> Experiment::add_trials(const std::vector<Params>& sets) const {
  return session_->call(request::AddTrials{io::random_id(), id_.text, sets}).trials;
}

std::optional<TrialRecord> Experiment::ask() const {
  return session_->call(request::Ask{io::random_id(), id_.text}).trial;
}

Verdict Experiment::report(TrialNumber number, Step step, const Metrics& metrics) const {
  const request::Tell tell{io::random_id(), id_.text, number, step, metrics, false};
  return session_->call(tell).verdict;
}

void Experiment::tell(TrialNumber number, const Metrics& metrics) const {
  session_->call(request::Tell{io::random_id(), id_.text, number, std::nullopt, metrics});
}

void Experiment::fail(TrialNumber number, const TrialError& error) const {
  session_->call(request::Tell{
      .key = io::random_id(), .experiment = id_.text, .trial = number, .error = error});
}

}  // namespace tunemq
