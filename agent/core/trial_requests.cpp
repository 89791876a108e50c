#include "agent/core/trial_requests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/asked.hpp"
#include "search/space/asking.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kRefusalBytes = 1500;

std::string answer_line(const char* key, Value value) {
  return to_json(Map{{key, std::move(value)}}) + '\n';
}

/// `kind` becomes the type of the trial's error.
RequestOutcome or_refusal(const char* kind, Result<RequestOutcome> outcome) {
  if (outcome) return *std::move(outcome);
  const std::string message = printable(outcome.failure().message, kRefusalBytes);
  return {.answer = answer_line("error", message),
          .error = TrialError{ErrorKind::exit, kind, message}};
}

const Proposal* find_proposal(const WantedWorker& wanted, const std::string& name) {
  if (!wanted.proposals) return nullptr;
  const auto found = std::ranges::find(*wanted.proposals, name, &Proposal::name);
  return found == wanted.proposals->end() ? nullptr : &*found;
}

}  // namespace

RequestOutcome TrialRequests::answer(const TrialRequest& request, const WantedWorker& wanted,
                                     bool may_record) {
  if (const auto* unreadable = std::get_if<Failure>(&request)) {
    return or_refusal("report", *unreadable);
  }
  const auto* ask = std::get_if<SuggestRequest>(&request);
  if (const Value* declared = ask == nullptr ? nullptr : wanted.params.find(ask->name)) {
    return {answer_line("value", *declared)};
  }
  if (!may_record) {
    return or_refusal("report", invalid("a trial can ask for parameters, prune itself or set "
                                        "attributes only under a broker of release 0.3.0 or "
                                        "later; upgrade the broker"));
  }
  if (ask != nullptr) return or_refusal("suggest", suggest(*ask, wanted));
  if (const auto* attrs = std::get_if<AttrsRequest>(&request)) {
    return or_refusal("attrs", set_attrs(*attrs, wanted));
  }
  return {answer_line("ok", true), WorkerPruned{std::get<PruneRequest>(request).reason}};
}

Result<RequestOutcome> TrialRequests::suggest(const SuggestRequest& request,
                                              const WantedWorker& wanted) {
  const Result<Domain> domain = read_asked_domain(request.name, request.domain);
  if (!domain) return domain.failure();
  Value written = write_domain(*domain);
  if (const auto earlier = asked_.find(request.name); earlier != asked_.end()) {
    const WorkerAsked& first = earlier->second;
    if (first.domain != written) return second_domain(request.name, first.domain, written);
    return RequestOutcome{answer_line("value", first.value)};
  }

  // What a trial asks for becomes a part of the space, so the limits are those of a spec.
  if (wanted.params.size() + asked_.size() >= limits::kParameters) {
    return invalid(fmt::format("{}: a trial may have {} parameters at most", request.name,
                               limits::kParameters));
  }
  const std::size_t bytes = asked_bytes_ + pack(written).size();
  if (bytes > limits::kSpecBytes) {
    return invalid(fmt::format("{}: the domains that a trial asks for may have {} in all",
                               request.name, format_size(limits::kSpecBytes)));
  }
  asked_bytes_ = bytes;
  const WorkerAsked asked{
      request.name, std::move(written),
      search::answer_ask(request.name, *domain, find_proposal(wanted, request.name),
                         wanted.ask_seed.value_or(wanted.seed))};
  asked_.emplace(asked.name, asked);
  return RequestOutcome{answer_line("value", asked.value), asked};
}

Result<RequestOutcome> TrialRequests::set_attrs(const AttrsRequest& request,
                                                const WantedWorker& wanted) {
  if (auto merged = merge_attrs(attrs_, request.attrs); !merged) return merged.failure();
  RequestOutcome outcome{answer_line("ok", true)};
  if (wanted.rank == 0 && !request.attrs.empty()) outcome.record = WorkerSetAttrs{request.attrs};
  return outcome;
}

}  // namespace tunemq::agent
