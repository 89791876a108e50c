/// What the agent's core asks of the machine that it runs on. The core does no I/O: it returns
/// these actions, and the loop in agent.cpp carries them out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schemas/messages/agent_messages.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// A Plan with its spec parsed. All workers of the plan share one.
struct ParsedPlan {
  std::string id;
  std::optional<BlobRef> snapshot;
  std::optional<BlobRef> payload;
  std::vector<Input> inputs;
  Spec spec;
  std::optional<std::string> spec_error;  ///< Why this release cannot read the spec.
};

/// Prepares a worker's files and starts its process. Every start leads to Worker::on_exit() and
/// then to Worker::on_stored().
struct StartWorker {
  WantedWorker wanted;
  std::shared_ptr<const ParsedPlan> plan;
};

/// Writes one line to a worker's report socket.
struct AnswerReport {
  WorkerId worker;
  Verdict verdict = Verdict::proceed;
};

/// Ends a worker's process tree, or its preparation. A second one shortens the grace period.
struct EndWorker {
  WorkerId worker;
  Seconds grace{};
  bool explain = false;  ///< Collect the stacks first.
};

/// Drops a worker's uploads, as the broker has no use for its checkpoints and artifacts any more.
struct AbandonWorker {
  WorkerId worker;
};

using Action = std::variant<StartWorker, AnswerReport, EndWorker, AbandonWorker, StackRequest>;
using Actions = std::vector<Action>;

/// Gives workers their cores, devices and memory. Whether a worker fits depends on the host's other
/// agents too, so the core asks each time and keeps no count of its own.
class ResourceAllocator {
 public:
  virtual ~ResourceAllocator() = default;

  /// Nothing if the worker does not fit now. Rank 0 of several also gets a rendezvous.
  virtual std::optional<WorkerStarted> reserve(const WantedWorker& wanted) = 0;
  virtual void release(const WorkerId& worker) = 0;
  virtual Capacity free() = 0;
  /// Why nothing is free, where the agent's own workers do not explain it. `tunemq agents` shows
  /// it.
  virtual std::optional<std::string> note() = 0;
  /// As of the last free(). Absent unless other agents offer the same cores.
  virtual std::optional<CpuShare> cpu_share() { return std::nullopt; }
};

}  // namespace tunemq::agent
