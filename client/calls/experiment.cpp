/// Implements the calls of Experiment that follow it, read its results and control it.

#include "tunemq/experiment.hpp"

#include <algorithm>

#include "client/paged_stream.hpp"
#include "client/session.hpp"
#include "io/clock.hpp"
#include "schemas/spec/stored_spec.hpp"

namespace tunemq {
namespace {

/// The broker cuts a page short if its trials have many reports.
constexpr std::int64_t kDetailsPerPage = 1000;

Event event_of(Map data) {
  Event event{.seq = data.at("seq").as<std::int64_t>(),
              .type = data.at("type").as<std::string>(),
              .time = Seconds{data.at("time").as<double>()}};
  if (event.type == "trial_finished") {
    event.trial = value_or_throw(from_value<TrialRecord>(data.at("record")));
  }
  event.data = std::move(data);
  return event;
}

EventPage read_page(Session& session, const request::ReadEvents& request, RequestKind kind) {
  auto reply = session.call(request, kind);
  EventPage page{.ended = reply.ended};
  for (Map& data : reply.events) page.events.push_back(event_of(std::move(data)));
  return page;
}

/// Without a filter the pages end with an empty one, which brokers of earlier releases send too.
Stream<TrialDetail> stream_trials(std::shared_ptr<Session> session, request::GetTrials request) {
  if (!request.states.empty() || request.revision) {
    return stream_pages(std::move(session), std::move(request), &request::GetTrials::Reply::trials);
  }
  return paged_stream<TrialDetail>(
      [session = std::move(session), request = std::move(request)]() mutable {
        auto page = session->call(request).trials;
        if (!page.empty()) request.from = page.back().record.trial + 1;
        return page;
      });
}

Stream<TrialRecord> records_of(Stream<TrialDetail> details) {
  return Stream<TrialRecord>{
      [details = std::move(details)]() mutable -> std::optional<TrialRecord> {
        auto detail = details.next();
        if (!detail) return std::nullopt;
        return std::move(detail->record);
      }};
}

request::GetSpec::Reply fetch_spec(Session& session, const ExperimentId& id,
                                   std::optional<std::int64_t> revision = std::nullopt) {
  return session.call(request::GetSpec{
      .experiment = id.text, .all_keys = true, .newest_keys = true, .revision = revision});
}

}  // namespace

Experiment::Experiment(std::shared_ptr<Session> session, const ExperimentStatus& status)
    : session_(std::move(session)), id_(status.id), name_(status.name) {}

Experiment Experiment::with_stop_token(std::stop_token stop) const {
  Experiment copy = *this;
  copy.session_ = std::make_shared<Session>(*session_, std::move(stop));
  return copy;
}

ExperimentStatus Experiment::status() const {
  return session_->call(request::GetStatus{.experiment = id_.text, .analyse = true});
}

ExperimentStatus Experiment::progress() const {
  return session_->call(request::GetStatus{id_.text});
}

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
  return value_or_throw(read_stored_spec(fetch_spec(*session_, id_).spec));
}

Spec Experiment::spec(std::int64_t revision) const {
  return value_or_throw(read_stored_spec(fetch_spec(*session_, id_, revision).spec));
}

Space Experiment::asked() const {
  Space space =
      value_or_throw(read_stored_spec(Map{{"params", fetch_spec(*session_, id_).asked}})).params;
  for (Parameter& parameter : space) parameter.asked = true;
  return space;
}

std::vector<Input> Experiment::inputs() const { return fetch_spec(*session_, id_).inputs; }

std::optional<TrialRecord> Experiment::best() const { return progress().best; }

std::optional<Recommendation> Experiment::recommended() const { return status().recommended; }

std::vector<TrialRecord> Experiment::front() const {
  return session_->call(request::GetFront{id_.text}).trials;
}

Stream<TrialRecord> Experiment::trials(TrialNumber from) const {
  return records_of(stream_trials(session_, {id_.text, from}));
}

Stream<TrialRecord> Experiment::trials_where(const TrialFilter& filter) const {
  return records_of(stream_trials(
      session_, {.experiment = id_.text, .states = filter.states, .revision = filter.revision}));
}

Stream<TrialDetail> Experiment::trial_details_where(const TrialFilter& filter) const {
  return stream_trials(session_,
                       {id_.text, 0, kDetailsPerPage, true, filter.states, filter.revision});
}

Stream<TrialDetail> Experiment::trial_details(TrialNumber from) const {
  return stream_trials(session_, {id_.text, from, kDetailsPerPage, true});
}

std::vector<TrialDetail> Experiment::read_trials(TrialNumber from, std::int64_t limit,
                                                 bool details) const {
  return session_->call(request::GetTrials{id_.text, from, limit, details}).trials;
}

TrialPage Experiment::read_trials(TrialNumber from, std::int64_t limit, bool details,
                                  const TrialFilter& filter) const {
  auto reply = session_->call(
      request::GetTrials{id_.text, from, limit, details, filter.states, filter.revision});
  return {std::move(reply.trials), reply.next};
}

Stream<SetRecord> Experiment::sets() const {
  return stream_pages(session_, request::GetSets{id_.text}, &request::GetSets::Reply::sets);
}

std::vector<SetAside> Experiment::set_aside() const {
  return session_->call(request::GetErrors{id_.text}).set_aside;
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

void Experiment::remove_files() const {
  session_->call(request::Control{id_.text, request::Action::remove_files});
}

void Experiment::cancel_trial(TrialNumber number) const {
  session_->call(request::StopTrial{id_.text, number});
}

ExperimentStatus Experiment::update(const Map& changes) const {
  return session_->call(request::Update{id_.text, changes});
}

}  // namespace tunemq
