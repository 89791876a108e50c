#include "broker/replies.hpp"

#include <algorithm>

#include "broker/core/decisions/analysis.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/fleet.hpp"
#include "broker/core/queries/queries.hpp"
#include "broker/core/queries/stacks.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/access.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/scheduling/sampling.hpp"
#include "broker/core/scheduling/waiting.hpp"
#include "broker/stream_replies.hpp"
#include "schemas/base/text.hpp"
#include "schemas/messages/wire.hpp"

namespace tunemq::broker {
namespace {

template <class Request>
concept Command = requires(State& state, const Request& request) { execute(state, request); };

template <class Request>
concept Query = requires(const State& state, const LoadedExperiment& experiment,
                         const Request& request) { query(state, experiment, request); };

template <class Request>
concept StreamRead = requires(State& state, Journal& journal, const Call& call,
                              const Request& request) { read_page(state, journal, call, request); };

/// Whether a command's reply would be out of date a moment later.
bool is_settling(const State& state, const ExperimentId& id) {
  const auto loaded = state.loaded.find(id);
  return loaded != state.loaded.end() && (loaded->second.is_busy() || is_counting(loaded->second));
}

/// Brings the status in a command's reply up to date.
void refresh(const State& state, ExperimentStatus& status) {
  if (state.catalog.contains(status.id)) status = status_of(state, status.id);
}
void refresh(const State& state, request::Submit::Reply& reply) { refresh(state, reply.status); }
void refresh(const State& /*state*/, auto& /*reply*/) {}

class ReplyMaker {
 public:
  using Answer = std::optional<std::string>;

  ReplyMaker(State& state, Store& store, const ServerInfo& info, Call& call)
      : state_(state), store_(store), info_(info), call_(call), overdue_(call.is_overdue(state)) {}

  std::optional<Failure> store_failure;

  template <Command Request>
  Answer operator()(const Request& request) {
    if (call_.reply_when_settled) return call_.reply_when_settled(overdue_);
    // A submit adds next to nothing, and its trials wait. These two could use up the last room.
    if (state_.health.full &&
        (std::same_as<Request, request::Import> || std::same_as<Request, request::AddTrials>)) {
      return encoded(Failure{FailureCode::system, join(state_.health.warnings, "; ")});
    }
    auto reply = execute_and_audit(request);
    if (!reply || call_.experiments.empty()) return encoded(reply);
    const auto id = find_experiment_id(state_, call_.experiments.front());
    if (!id || !is_settling(state_, *id)) return encoded(reply);
    call_.reply_when_settled = [&state = state_, number = call_.id, id = *id,
                                reply = *std::move(reply)](bool overdue) mutable -> Answer {
      if (is_settling(state, id) && !overdue) return std::nullopt;
      refresh(state, reply);
      return encode_reply(number, reply);
    };
    return std::nullopt;
  }

  template <Query Request>
  Answer operator()(const Request& request) {
    const auto experiment = find_experiment(state_, request.experiment);
    return experiment ? encoded(query(state_, **experiment, request))
                      : encoded(experiment.failure());
  }

  template <StreamRead Request>
  Answer operator()(const Request& request) {
    auto page = read_page(state_, store_.journal(), call_, request);
    return page ? *std::move(page) : fail(page.failure());
  }

  Answer operator()(const request::GetSpec& get) {
    const auto id = find_experiment_id(state_, get.experiment);
    if (!id) return encoded(id.failure());
    const Summary& summary = state_.catalog.at(*id);
    if (!state_.loaded.contains(*id) && !get.revision) {
      const auto source = store_.read_source(summary);
      if (!source) return fail(source.failure());
      if (*source) {
        auto reply = describe_spec(**source, summary.status.name, get);
        reply.asked = summary.asked;
        reply.inputs = summary.inputs;
        return without_secrets(std::move(reply));
      }
    }
    if (!is_ready(store_.load(state_, id->text))) return std::nullopt;
    const auto experiment = find_experiment(state_, id->text);
    return without_secrets(experiment ? query(state_, **experiment, get) : experiment.failure());
  }

  Answer operator()(const request::Hello& /*hello*/) {
    const request::Hello::Reply& own = info_.hello;
    return encoded(request::Hello::Reply{own.version, state_.store, own.blobs, own.local_blobs,
                                         state_.health, state_.last_result, call_.caller.name,
                                         call_.caller.role});
  }
  Answer operator()(const request::GetLatencies& /*get*/) { return encoded(info_.latencies); }
  Answer operator()(const request::GetErrors& get) { return scan<ErrorScan>(get.experiment); }
  Answer operator()(const request::GetFront& get) { return scan<FrontScan>(get.experiment); }
  Answer operator()(const request::ListAgents& /*list*/) {
    return store_.recovering() ? std::nullopt : encoded(list_agents(state_));
  }
  Answer operator()(const request::GetDemand& /*get*/) {
    return store_.recovering() ? std::nullopt : encoded(list_demand(state_));
  }
  Answer operator()(const request::ListExperiments& /*list*/) {
    return has_all_summaries() ? encoded(list_experiments(state_)) : std::nullopt;
  }
  Answer operator()(const request::ListPrunable& list) {
    return has_all_summaries() ? encoded(list_prunable(state_, list, call_.caller)) : std::nullopt;
  }

  Answer operator()(const request::Ask& ask) {
    if (const auto reply = try_ask(state_, ask)) return encoded(*reply);
    if (!overdue_) return std::nullopt;
    LoadedExperiment& experiment = **find_experiment(state_, ask.experiment);
    std::erase_if(experiment.asks,
                  [&](const WaitingAsk& waiting) { return waiting.key == ask.key; });
    const std::string why = may_start_trials(state_, experiment)
                                ? "the experiment is at its concurrency"
                                : why_waiting(state_, experiment, nullptr);
    return encoded(Failure{FailureCode::conflict, "no trial can be given: " + why});
  }

  Answer operator()(const request::GetStatus& get) {
    const auto id = find_experiment_id(state_, get.experiment);
    if (!id) return encoded(id.failure());
    const bool ended = is_finished(state_of(state_, *id));
    if (!ended && !overdue_) return std::nullopt;
    const bool analysed = ended || get.analyse;
    if (analysed && !has_analysis(*id)) return std::nullopt;
    return encoded(status_of(state_, *id, analysed));
  }

  Answer operator()(const request::GetImportances& get) {
    const auto experiment = find_experiment(state_, get.experiment);
    if (!experiment) return encoded(experiment.failure());
    if (!has_analysis((*experiment)->id)) return std::nullopt;
    return encoded(
        request::GetImportances::Reply{state_.catalog.at((*experiment)->id).analysis.importances});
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

 private:
  [[nodiscard]] Answer encoded(const auto& reply) const { return encode_reply(call_.id, reply); }

  [[nodiscard]] Answer without_secrets(Result<request::GetSpec::Reply> reply) const {
    if (reply) hide_secrets_from(call_.caller, reply->spec);
    return encoded(reply);
  }

  Answer fail(const Failure& failure) {
    store_failure = failure;
    return std::nullopt;
  }

  /// A request that is sent again changes nothing, and so is audited once.
  template <class Request>
  auto execute_and_audit(const Request& request) {
    std::optional<AuditRecord> audit = describe_for_audit(state_, call_.caller, call_.request);
    const std::int64_t before = state_.changes;
    auto reply = [&] {
      if constexpr (requires { execute(state_, request, call_.caller); }) {
        return execute(state_, request, call_.caller);
      } else {
        return execute(state_, request);
      }
    }();
    if (audit && state_.changes != before) state_.outbox.audit.push_back(*std::move(audit));
    return reply;
  }

  template <class Scan>
  Answer scan(const std::string& name) {
    const auto experiment = find_experiment(state_, name);
    if (!experiment) return encoded(experiment.failure());
    if (std::exchange(call_.scanned, (*experiment)->id) != (*experiment)->id)
      call_.scan.emplace<Scan>();
    const auto reply = std::get<Scan>(call_.scan).advance(**experiment, state_.settings.slice);
    return reply ? encoded(*reply) : std::nullopt;
  }

  /// Takes the outcome of a call to the store that says whether something is ready.
  bool is_ready(const Result<bool>& outcome) {
    if (!outcome) store_failure = outcome.failure();
    return outcome && *outcome;
  }

  /// Summaries of earlier releases lack some fields. They are made anew, one experiment a turn.
  bool has_all_summaries() {
    const auto outdated = std::ranges::find_if(state_.catalog, [](const auto& entry) {
      return entry.second.format < event::kJournalFormat && !entry.second.damage;
    });
    if (outdated == state_.catalog.end()) return true;
    is_ready(store_.load(state_, outdated->first.text));
    return false;
  }

  /// Whether the analysis knows the results that there were when this call first wanted it.
  bool has_analysis(const ExperimentId& id) {
    const Summary& summary = state_.catalog.at(id);
    if (!state_.loaded.contains(id)) {
      if (summary.analysis.results_seq >= summary.results_seq) return true;
      if (!is_ready(store_.load(state_, id.text))) return false;
    }
    if (summary.damage) return true;
    LoadedExperiment& experiment = state_.loaded.at(id);
    if (!call_.results_seq || is_finished(experiment.state))
      call_.results_seq = experiment.results_seq;
    return analysis_since(state_, experiment, *call_.results_seq) != nullptr;
  }

  State& state_;
  Store& store_;
  const ServerInfo& info_;
  Call& call_;
  bool overdue_;
};

}  // namespace

bool is_command(const request::Any& request) {
  return std::visit(
      []<class T>(const T& /*one*/) { return Command<T> || std::same_as<T, request::Ask>; },
      request);
}

Result<std::optional<std::string>> make_reply(State& state, Store& store, const ServerInfo& info,
                                              Call& call) {
  ReplyMaker maker{state, store, info, call};
  ReplyMaker::Answer answer = std::visit(maker, call.request);
  if (maker.store_failure) return *maker.store_failure;
  return answer;
}

}  // namespace tunemq::broker
