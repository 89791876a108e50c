/// Implements those calls of Client that are single requests, or pages of them.

#include "tunemq/client.hpp"

#include "client/paged_stream.hpp"
#include "client/session.hpp"
#include "io/process/process.hpp"

namespace tunemq {
namespace {

std::string brokers_from_environment() {
  auto brokers = io::environment_variable("TUNEMQ_BROKER");
  if (!brokers) {
    throw InvalidError("no broker is named; set TUNEMQ_BROKER, or give the Client an address");
  }
  return *std::move(brokers);
}

}  // namespace

Client::Client(const std::string& brokers, const ClientOptions& options)
    : session_(std::make_shared<Session>(brokers, options)) {}

Client::Client(const ClientOptions& options) : Client(brokers_from_environment(), options) {}

Client Client::with_stop_token(std::stop_token stop) const {
  return Client(std::make_shared<Session>(*session_, std::move(stop)));
}

Experiment Client::experiment(const std::string& name) const {
  return {session_, session_->call(request::GetStatus{name})};
}

std::vector<ExperimentStatus> Client::experiments() const {
  return session_->call(request::ListExperiments{}).experiments;
}

std::vector<ExperimentStatus> Client::prunable(const PruneOptions& options) const {
  return session_->call(request::ListPrunable{options.older_than, options.files_only}).experiments;
}

std::vector<ExperimentStatus> Client::prune(const PruneOptions& options) const {
  std::vector<ExperimentStatus> pruned;
  for (ExperimentStatus& listed : prunable(options)) {
    const Experiment experiment{session_, listed};
    try {
      // Someone may have resumed it since it was listed, and `remove` would cancel it.
      if (experiment.progress().seq != listed.seq) continue;
      options.files_only ? experiment.remove_files() : experiment.remove();
    } catch (const NotFoundError&) {
      continue;  // Someone else has deleted it.
    }
    pruned.push_back(std::move(listed));
  }
  return pruned;
}

std::vector<AgentRecord> Client::agents() const {
  std::vector<AgentRecord> agents = session_->call(request::ListAgents{}).agents;
  for (AgentRecord& agent : agents) {
    // Only agents of the first release do not state their version.
    if (!agent.inventory.version) agent.inventory.version = "0.1.0";
  }
  return agents;
}

void Client::drain(const std::string& agent) const { session_->call(request::Drain{agent}); }

void Client::undrain(const std::string& agent) const {
  session_->call(request::Drain{.agent = agent, .undo = true});
}

std::vector<ExperimentDemand> Client::demand() const {
  return session_->call(request::GetDemand{}).experiments;
}

Stream<AuditRecord> Client::audit(std::int64_t after) const {
  return paged_stream<AuditRecord>([client = *this, after]() mutable {
    std::vector<AuditRecord> page = client.read_audit(after);
    if (!page.empty()) after = page.back().id;
    return page;
  });
}

std::vector<AuditRecord> Client::read_audit(std::int64_t after) const {
  return session_->call(request::ReadAudit{after}).records;
}

request::Hello::Reply Client::hello() const { return session_->call(request::Hello{}); }

request::GetLatencies::Reply Client::latencies() const {
  return session_->call(request::GetLatencies{});
}

}  // namespace tunemq
