#include "broker/request_handler.hpp"

#include <algorithm>

#include "broker/core/lookup.hpp"
#include "broker/core/requests/access.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

constexpr Seconds kLongestWait{60};
constexpr Seconds kStackWait{8};
constexpr std::size_t kMaxWaitingCalls = 10'000;

std::vector<std::string> named_by(const request::Any& request) {
  const std::optional<std::string> own = experiment_named_by(request);
  if (!own) return {};
  std::vector<std::string> names{*own};
  if (const auto* submit = std::get_if<request::Submit>(&request)) {
    const Spec spec = *parse_spec(submit->spec);
    names.push_back(spec.warm_start.value_or(*own));
    names.insert(names.end(), spec.after.begin(), spec.after.end());
  }
  return names;
}

/// How many of the experiments that a request names must be in memory. For the rest, and for those
/// under `after`, the summary of one that has ended will do.
std::size_t replays_needed_by(const request::Any& request) {
  if (std::holds_alternative<request::GetStatus>(request) ||
      std::holds_alternative<request::GetSpec>(request) ||
      std::holds_alternative<request::ReadEvents>(request))
    return 0;
  return 2;
}

template <class Request>
Seconds longest_wait_of(const Request& request) {
  if constexpr (requires { request.wait; }) return std::min(request.wait, kLongestWait);
  return std::same_as<Request, request::GetStack> ? kStackWait : kLongestWait;
}

}  // namespace

Result<> RequestHandler::receive(std::string peer, const Caller& caller, const Envelope& envelope) {
  auto request = decode<request::Any>(envelope.message.root());
  if (request && waiting_.size() >= kMaxWaitingCalls) {
    request = Failure{FailureCode::unreachable, "the broker has too many requests waiting"};
  }
  if (!request) {
    replies_.push_back({std::move(peer), encode_reply(envelope.id, request.failure())});
    return {};
  }
  Call call{std::move(peer), caller, envelope.id, *std::move(request)};
  call.experiments = named_by(call.request);
  call.deadline = state_.now.monotonic +
                  std::visit([](const auto& one) { return longest_wait_of(one); }, call.request);

  // An ask is a command too: it gets in line now, so that this turn's placement serves it.
  const Result<bool> done = is_command(call.request) ? serve(call) : false;
  if (!done) return done.failure();
  if (!*done) waiting_.push_back(std::move(call));
  return {};
}

Result<bool> RequestHandler::serve_waiting() {
  for (Call& call : std::exchange(waiting_, {})) {
    const Result<bool> done = serve(call);
    if (!done) return done.failure();
    if (!*done) waiting_.push_back(std::move(call));
  }
  return std::ranges::any_of(waiting_, [](const Call& call) { return call.scan.index() != 0; });
}

Result<bool> RequestHandler::prepare(const Call& call) {
  const auto* control = std::get_if<request::Control>(&call.request);
  if (call.reply_when_settled || (control != nullptr && control->action == request::Action::remove))
    return true;
  for (std::size_t index = 0; index < call.experiments.size(); ++index) {
    const std::string& name = call.experiments[index];
    const auto ready = index < replays_needed_by(call.request) ? store_.load(state_, name)
                                                               : store_.load_summary(state_, name);
    if (!ready || !*ready) return ready;
  }
  if (call.experiments.empty() || !is_command(call.request)) return true;
  const auto own = find_experiment(state_, call.experiments.front());
  return !own || !(*own)->is_busy();
}

Result<bool> RequestHandler::serve(Call& call) {
  // An experiment may change hands while a call waits, so this is checked each time.
  const Result<> allowed = authorize(state_, call.caller, call.request);
  if (!allowed) {
    replies_.push_back({std::move(call.peer), encode_reply(call.id, allowed.failure())});
    return true;
  }
  if (const Result<bool> ready = prepare(call); !ready || !*ready) return ready;
  auto answer = make_reply(state_, store_, info_, call);
  if (!answer) return answer.failure();
  if (!*answer) return false;

  std::string frame = **std::move(answer);
  if (frame.size() > limits::kMessageBytes) {
    frame = encode_reply(call.id, invalid("the reply would be larger than a message can be"));
  }
  replies_.push_back({std::move(call.peer), std::move(frame)});
  return true;
}

std::optional<Seconds> RequestHandler::next_deadline() const {
  std::optional<Seconds> next;
  for (const Call& call : waiting_) {
    // One that is overdue and still here waits for something that will start a turn by itself.
    if (call.deadline > state_.now.monotonic)
      next = std::min(call.deadline, next.value_or(call.deadline));
  }
  return next;
}

}  // namespace tunemq::broker
