#include "agent/agent.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "agent/broker_link.hpp"
#include "agent/execution/execution.hpp"
#include "agent/host/open_files.hpp"
#include "agent/loop_clock.hpp"
#include "agent/python/interpreters.hpp"
#include "agent/supervisor/process_tree.hpp"
#include "io/clock.hpp"
#include "io/files/hash.hpp"
#include "io/log.hpp"
#include "io/net/address.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/version.hpp"
#include "schemas/spec/agent_features.hpp"

namespace tunemq::agent {
namespace {

/// The grace period of trials whose agent has lost its parent.
constexpr Seconds kOrphanGrace{1};
/// How long an agent that must exit quickly waits for the broker, once its trials are gone.
constexpr Seconds kQuickExitBrokerTimeout{1};
/// How long it waits for processes that SIGKILL does not end, as in a driver or on a dead mount.
constexpr Seconds kQuickExitKillTimeout{20};
constexpr Seconds kOwnerCheckPeriod{0.05};
constexpr Seconds kMemoryCheckPeriod{0.04};

/// Whether the program that an attached agent serves is stopped, as by Ctrl-Z. The agent has a
/// session of its own, so the terminal's signal does not reach it.
bool is_owner_stopped() {
  const auto is_stopped = [](const auto& process) { return process && process->state == 'T'; };
  const auto parent = supervisor::find_process(::getppid());
  // A Python program starts `tunemq local` in a session of its own too.
  return is_stopped(parent) || (parent && parent->session == parent->pid &&
                                is_stopped(supervisor::find_process(parent->parent)));
}

Inventory take_inventory(const AgentOptions& options, const Host& host,
                         const Result<StrictSandbox>& sandbox) {
  // Containers can share a host name, and their pids are all alike.
  const std::string unique = fmt::format("{}-{:.4}", io::host_name(), io::random_id());
  Inventory inventory{.name = options.name.value_or(unique),
                      .host = io::host_name(),
                      .capacity = host.capacity(),
                      .ids = host.ids(),
                      .labels = options.labels,
                      .strict_sandbox = static_cast<bool>(sandbox),
                      .network_isolation = sandbox && sandbox->isolates_network,
                      .version = std::string(version()),
                      .features = agent_features()};
  if (!options.only.empty()) {
    inventory.experiment = options.only.front();
    inventory.more_experiments.assign(options.only.begin() + 1, options.only.end());
  }
  for (const std::string& warning : host.warnings) io::log_warning(warning);
  io::log_info(fmt::format("agent {} has {} CPUs, {} of memory, {} and {}", inventory.name,
                           format_number(host.cpus.number()), format_size(host.memory),
                           counted(std::ssize(host.gpus), "GPU"),
                           counted(std::ssize(host.xpus), "XPU")));
  if (!sandbox) io::log_info(sandbox.failure().message);
  return inventory;
}

/// Feeds the core with what happens, and carries out what it decides.
class AgentLoop {
 public:
  AgentLoop(const AgentOptions& options, const io::Signals& signals, BrokerLink& link,
            AgentFolder& agent_folder, SupervisorPool& supervisors, Reservations reservations,
            const Variables& environment)
      : options_(options),
        signals_(signals),
        link_(link),
        supervisors_(supervisors),
        background_(options.brokers, options.access),
        logs_(background_),
        reservations_(std::move(reservations)),
        launcher_(options, agent_folder, environment, probe_strict_sandbox()),
        plan_files_(agent_folder, background_, supervisors, launcher_, options.cache_bytes),
        core_({io::random_id().substr(0, kIdDigits)},
              take_inventory(options, reservations_.host(), launcher_.sandbox()), reservations_,
              clock_.now(), options.idle_exit),
        echo_(options.show_output ? std::make_unique<OutputEcho>() : nullptr),
        context_{core_,       agent_folder, background_,   logs_,       supervisors,
                 plan_files_, launcher_,    reservations_, echo_.get(), [this] { take_signals(); }},
        watches_parent_(options.attached) {
    if (options.drain_after) drain_at_ = io::monotonic_time() + *options.drain_after;
  }

  Result<> run() {
    if (!options_.attached) {
      finding_pythons_ = background_.run<std::vector<std::string>>(
          WorkKind::disk, [](io::BlobClient& /*blobs*/) { return find_python_versions(); });
    }
    while (true) {
      // The broker and a scheduler's time limit go by the real clock.
      const Seconds monotonic = io::monotonic_time();
      const Seconds now = clock_.advance(monotonic);
      read_inputs(now);
      receive_assignments(monotonic, now);
      drain_if_due(monotonic);
      guard_container_memory(now);
      advance_workers(now);
      if (const auto status = core_.take_status(now)) link_.send(*status, monotonic);
      if (auto maintained = link_.maintain(monotonic); !maintained) return maintained;
      if (may_exit(monotonic)) return {};
      wait(monotonic);
    }
  }

 private:
  void wait(Seconds now) {
    poll_set_.clear();
    link_.watch(poll_set_);
    poll_set_.add(signals_.fd());
    poll_set_.add(background_.wakeup().fd());
    if (watches_parent_) poll_set_.add(STDIN_FILENO);
    plan_files_.watch(poll_set_);
    for (const auto& [id, execution] : executions_) execution.watch(poll_set_);
    poll_set_.wait(std::min(core_.poll_timeout(), link_.poll_timeout(now)));
  }

  void take_signals() {
    while (signals_.take()) {
      const bool again = core_.leaving();
      io::log_info(again ? "killing the trials"
                         : "stopping; a second signal skips the trials' grace");
      again ? exit_quickly(Seconds{0}) : core_.leave();
    }
  }

  void read_inputs(Seconds now) {
    if (poll_set_.take(signals_.fd())) take_signals();
    if (watches_parent_ && poll_set_.take(STDIN_FILENO)) {
      std::array<char, 256> ignored{};
      watches_parent_ = ::read(STDIN_FILENO, ignored.data(), ignored.size()) > 0;
      if (!watches_parent_) exit_quickly(kOrphanGrace);
    }
    if (watches_parent_ && now >= next_owner_check_) {
      reservations_.set_owner_stopped(is_owner_stopped());
      next_owner_check_ = now + kOwnerCheckPeriod;
    }
    if (poll_set_.take(background_.wakeup().fd())) background_.wakeup().clear();
    if (auto versions = finding_pythons_.take()) core_.set_pythons(**std::move(versions));
  }

  void receive_assignments(Seconds monotonic, Seconds now) {
    if (!poll_set_.has_message()) return;
    while (const auto received = link_.receive(monotonic)) {
      core_.on_assignment(received->assignment, now, received->unreadable);
    }
  }

  void drain_if_due(Seconds monotonic) {
    if (!drain_at_ || monotonic < *drain_at_) return;
    drain_at_.reset();
    io::log_info("taking no more trials, as --drain-after has passed");
    core_.retire();
  }

  /// Where the kernel would kill the agent and all its trials for one that takes too much memory,
  /// as under Kubernetes, the agent gets in first.
  void guard_container_memory(Seconds now) {
    const std::optional<MemoryGroup>& group = reservations_.host().group_killed_whole;
    if (!group || executions_.empty() || now < next_memory_check_) return;
    next_memory_check_ = now + kMemoryCheckPeriod;
    if (group->is_nearly_full()) core_.fail_largest_worker(killed_to_save_container(group->limit));
  }

  /// Cuts the trials' grace period short, after a second signal or the parent's death.
  void exit_quickly(Seconds grace) {
    if (!quick_exit_since_) quick_exit_since_ = io::monotonic_time();
    core_.leave(grace);
  }

  /// Actions lead to events and those to further actions, with no need to wait in between.
  void advance_workers(Seconds now) {
    supervisors_.advance(now);
    for (bool again = true; again;) {
      plan_files_.advance(poll_set_, now);
      for (auto& [id, execution] : executions_) execution.advance(poll_set_, now);
      std::erase_if(executions_, [](const auto& entry) { return entry.second.finished(); });
      const Actions actions = core_.advance(now);
      for (const Action& action : actions) {
        std::visit([this, now](const auto& one) { perform(one, now); }, action);
      }
      again = !actions.empty();
    }
    logs_.advance(now, /*may_wait=*/core_.has_long_queue());
  }

  void perform(const StartWorker& start, Seconds /*now*/) {
    std::erase_if(rules_, [this](const auto& entry) { return !core_.has_plan(entry.first); });
    const ParsedPlan& plan = *start.plan;
    if (!rules_.contains(plan.id)) rules_.emplace(plan.id, OutputRules::compile(plan.spec));
    const Result<OutputRules>& rules = rules_.at(plan.id);
    const WorkerId id = start.wanted.worker;
    if (rules) {
      executions_.erase(id);  // After a store was rolled back, an abandoned worker can return.
      executions_.try_emplace(id, context_, start, *rules);
    } else {
      core_.find(id)->on_stored(
          {Ending::failed, TrialError{ErrorKind::launch, "", rules.failure().message}});
    }
  }
  void perform(const AnswerReport& action, Seconds /*now*/) {
    executions_.at(action.worker).answer(action.verdict);
  }
  void perform(const EndWorker& action, Seconds /*now*/) {
    if (Execution* execution = find(action.worker)) execution->end(action);
  }
  void perform(const AbandonWorker& action, Seconds now) {
    if (Execution* execution = find(action.worker)) execution->abandon(now);
  }
  void perform(const StackRequest& action, Seconds /*now*/) {
    if (Execution* execution = find(action.worker)) execution->inspect(action.request);
  }

  Execution* find(const WorkerId& id) {
    const auto found = executions_.find(id);
    return found == executions_.end() ? nullptr : &found->second;
  }

  bool may_exit(Seconds now) {
    if (!core_.leaving()) return false;
    if (core_.finished() && executions_.empty()) return true;
    if (std::ranges::any_of(executions_,
                            [](const auto& entry) { return entry.second.has_processes(); })) {
      return quick_exit_since_ && now - *quick_exit_since_ > kQuickExitKillTimeout;
    }
    if (quick_exit_since_ && !broker_deadline_) broker_deadline_ = now + kQuickExitBrokerTimeout;
    return link_.away(now) || (broker_deadline_ && now >= *broker_deadline_);
  }

  LoopClock clock_{io::monotonic_time()};
  const AgentOptions& options_;
  const io::Signals& signals_;
  BrokerLink& link_;
  SupervisorPool& supervisors_;
  Background background_;
  LogWriter logs_;
  Reservations reservations_;
  Launcher launcher_;
  PlanFiles plan_files_;
  Reconciler core_;
  std::unique_ptr<OutputEcho> echo_;
  ExecutionContext context_;
  std::map<std::string, Result<OutputRules>> rules_;  ///< By plan.
  std::map<WorkerId, Execution> executions_;
  Task<std::vector<std::string>> finding_pythons_;
  PollSet poll_set_;
  bool watches_parent_;
  Seconds next_owner_check_{};
  Seconds next_memory_check_{};
  std::optional<Seconds> drain_at_;
  std::optional<Seconds> quick_exit_since_;
  std::optional<Seconds>
      broker_deadline_;  ///< In a quick exit, when it stops waiting for the broker.
};

}  // namespace

Result<> run_agent(const AgentOptions& options) {
  const auto signals = io::Signals::watch();
  if (!signals) return signals.failure();
  const std::size_t max_workers = raise_open_file_limit();
  // This comes first so that the connection is made while the rest is prepared.
  auto link = BrokerLink::open(options.brokers, options.access, io::monotonic_time());
  if (!link) return link.failure();
  auto agent_folder = AgentFolder::open(options.folder, options.user);
  if (!agent_folder) return agent_folder.failure();
  const HostSources sources = HostSources::of_this_process();
  auto pool = ResourcePool::open(discover_host(options.host, sources));
  if (!pool) return pool.failure();
  if (!options.attached) pool->join_hosts_agents();
  const std::size_t max_idle =
      std::min(4 + (2 * pool->host().capacity().cpus.size()), (max_workers + 1) / 2);
  auto supervisors = SupervisorPool::open(*agent_folder, max_idle);
  if (!supervisors) return supervisors.failure();
  Reservations reservations{*std::move(pool), *link, options.advertise, max_workers};
  AgentLoop loop{options,
                 *signals,
                 *link,
                 *agent_folder,
                 *supervisors,
                 std::move(reservations),
                 sources.environment};
  return loop.run();
}

}  // namespace tunemq::agent
