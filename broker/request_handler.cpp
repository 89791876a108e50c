#include "broker/request_handler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/lookup.hpp"
#include "broker/core/queries/queries.hpp"
#include "broker/core/queries/stacks.hpp"
#include "broker/core/requests/commands.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

constexpr Seconds kLongestWait{60};
constexpr Seconds kStackWait{8};
constexpr std::size_t kMaxWaitingCalls = 10'000;
constexpr std::int64_t kStreamPage = 1'000;
constexpr std::size_t kStreamPageBytes = limits::kMessageBytes / 8;

template <class Request>
concept Command = requires(State& state, const Request& request) { execute(state, request); };

template <class Request>
concept Query = requires(const State& state, const LoadedExperiment& experiment,
                         const Request& request) { query(state, experiment, request); };

/// The experiments that must be in memory for a request.
template <class Request>
std::vector<std::string> named_by(const Request& request) {
  if constexpr (std::same_as<Request, request::Submit>) {
    const auto spec = parse_spec(request.spec);
    if (spec) return {spec->name, spec->warm_start.value_or(spec->name)};
  } else if constexpr (requires { request.experiment; }) {
    return {request.experiment};
  }
  return {};
}

template <class Request>
Seconds longest_wait_of(const Request& request) {
  if constexpr (requires { request.wait; }) return std::min(request.wait, kLongestWait);
  return std::same_as<Request, request::GetStack> ? kStackWait : kLongestWait;
}

Failure ahead_of_store(const std::string& what, std::int64_t last) {
  return {FailureCode::conflict,
          fmt::format(
              "the cursor is past the last {}, which is {}; was the store restored or replaced?",
              what, last)};
}

}  // namespace

/// Gives the frame of a request's reply, or nothing while it has to wait.
class RequestHandler::ReplyMaker {
 public:
  using Answer = std::optional<std::string>;

  ReplyMaker(RequestHandler& handler, Call& call)
      : state_(handler.state_),
        journal_(handler.store_.journal()),
        info_(handler.info_),
        call_(call),
        overdue_(state_.now.monotonic >= call.deadline) {}

  std::optional<Failure> store_failure;

  template <Command Request>
  Answer operator()(const Request& request) {
    return encoded(execute(state_, request));
  }

  template <Query Request>
  Answer operator()(const Request& request) {
    const auto experiment = find_experiment(state_, request.experiment);
    if (!experiment) return encoded(experiment.failure());
    return encoded(query(state_, **experiment, request));
  }

  template <class Request>
  Answer operator()(const Request& /*request*/) {
    return encoded(invalid(fmt::format("this broker does not serve '{}'", Request::kType)));
  }

  Answer operator()(const request::Hello& /*hello*/) {
    request::Hello::Reply reply = info_.hello;
    reply.store = state_.store;
    return encoded(reply);
  }
  Answer operator()(const request::GetLatencies& /*get*/) { return encoded(info_.latencies); }
  Answer operator()(const request::ListAgents& /*list*/) { return encoded(list_agents(state_)); }
  Answer operator()(const request::ListExperiments& /*list*/) {
    return encoded(list_experiments(state_));
  }

  Answer operator()(const request::Ask& ask) {
    if (const auto reply = try_ask(state_, ask)) return encoded(*reply);
    if (!overdue_) return std::nullopt;
    std::erase((*find_experiment(state_, ask.experiment))->asks, ask.key);
    return encoded(
        Failure{FailureCode::conflict,
                "no trial can be given: the experiment is paused, or at its concurrency"});
  }

  Answer operator()(const request::GetStatus& get) {
    const auto id = find_experiment_id(state_, get.experiment);
    if (!id) return encoded(id.failure());
    const auto experiment = find_experiment(state_, id->text);
    if (experiment && !overdue_ && !is_finished((*experiment)->state)) return std::nullopt;
    return encoded(status_of(state_, *id));
  }

  Answer operator()(const request::GetStack& get) {
    if (call_.stack_queries.empty()) {
      auto queries = open_stack_queries(state_, get);
      if (!queries) return encoded(queries.failure());
      call_.stack_queries = *std::move(queries);
    }
    const auto reply = collect_stacks(state_, call_.stack_queries, overdue_);
    return reply ? encoded(*reply) : std::nullopt;
  }

  Answer operator()(const request::ReadEvents& read) {
    const auto found = find_experiment(state_, read.experiment);
    if (!found) return encoded(found.failure());
    const Experiment& experiment = **found;
    const std::int64_t after = std::max<std::int64_t>(0, read.after);
    if (after > experiment.seq) return encoded(ahead_of_store("event", experiment.seq));
    const bool ended = is_finished(experiment.state);
    if (after == experiment.seq && !ended && !overdue_) return std::nullopt;

    request::ReadEvents::Reply reply;
    const auto entries = journal_.read_entries(experiment.id, after, kStreamPage);
    if (!entries) return fail(entries.failure());
    std::size_t bytes = 0;
    for (const std::string& entry : *entries) {
      auto event = unpack(entry);
      if (!event || event->get_if<Map>() == nullptr)
        return encoded(invalid("the journal is damaged"));
      reply.events.push_back(std::move(*event->get_if<Map>()));
      bytes += entry.size();
      if (bytes > kStreamPageBytes) break;
    }
    reply.ended = ended && after + std::ssize(reply.events) == experiment.seq;
    return encoded(reply);
  }

  Answer operator()(const request::ReadResults& read) {
    if (read.after > state_.last_result)
      return encoded(ahead_of_store("result", state_.last_result));
    if (read.after == state_.last_result && !overdue_) return std::nullopt;

    request::ReadResults::Reply reply{.last = std::max<std::int64_t>(0, read.after)};
    auto records = journal_.read_feed(reply.last, kStreamPage);
    if (!records) return fail(records.failure());
    if (records->empty() && !overdue_) return std::nullopt;
    std::size_t bytes = 0;
    for (FeedRecord& record : *records) {
      reply.last = record.id;
      bytes += reply.records.emplace_back(std::move(record.json)).size();
      if (bytes > kStreamPageBytes) break;
    }
    return encoded(reply);
  }

 private:
  [[nodiscard]] Answer encoded(const auto& reply) const { return encode_reply(call_.id, reply); }

  Answer fail(const Failure& failure) {
    store_failure = failure;
    return std::nullopt;
  }

  State& state_;
  Journal& journal_;
  const ServerInfo& info_;
  Call& call_;
  bool overdue_;
};

Result<> RequestHandler::receive(std::string peer, const Envelope& envelope) {
  auto request = decode<request::Any>(envelope.message.root());
  if (request && waiting_.size() >= kMaxWaitingCalls) {
    request = Failure{FailureCode::unreachable, "the broker has too many requests waiting"};
  }
  if (!request) {
    replies_.push_back({std::move(peer), encode_reply(envelope.id, request.failure())});
    return {};
  }
  Call call{std::move(peer), envelope.id, *std::move(request)};
  call.deadline = state_.now.monotonic +
                  std::visit([](const auto& one) { return longest_wait_of(one); }, call.request);

  // An ask gets in line now, so that this turn's placement serves it.
  const bool at_once = std::visit(
      []<class T>(const T&) { return Command<T> || std::same_as<T, request::Ask>; }, call.request);
  const Result<bool> done = at_once ? serve(call) : false;
  if (!done) return done.failure();
  if (!*done) waiting_.push_back(std::move(call));
  return {};
}

Result<> RequestHandler::serve_waiting() {
  for (Call& call : std::exchange(waiting_, {})) {
    const Result<bool> done = serve(call);
    if (!done) return done.failure();
    if (!*done) waiting_.push_back(std::move(call));
  }
  return {};
}

Result<bool> RequestHandler::serve(Call& call) {
  for (const std::string& name :
       std::visit([](const auto& one) { return named_by(one); }, call.request)) {
    if (auto loaded = store_.load(state_, name); !loaded) return loaded.failure();
  }
  ReplyMaker maker{*this, call};
  ReplyMaker::Answer answer = std::visit(maker, call.request);
  if (maker.store_failure) return *maker.store_failure;
  if (!answer) return false;

  std::string frame = *std::move(answer);
  if (frame.size() > limits::kMessageBytes) {
    frame = encode_reply(call.id, invalid("the reply would be larger than a message can be"));
  }
  replies_.push_back({std::move(call.peer), std::move(frame)});
  return true;
}

std::optional<Seconds> RequestHandler::next_deadline() const {
  if (waiting_.empty()) return std::nullopt;
  return std::ranges::min_element(waiting_, {}, &Call::deadline)->deadline;
}

}  // namespace tunemq::broker
