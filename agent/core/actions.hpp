/// What the agent's core asks of the machine that it runs on.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schemas/messages/agent_messages.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// A plan with its spec parsed.
struct Job {
  Plan plan;
  Spec spec;
  std::optional<std::string> flaw;  ///< Why this release cannot read the spec.
};

/// Prepare its files and start its process. Every start leads to `on_exit` and then `on_stored`.
struct StartWorker {
  WantedWorker wanted;
  std::shared_ptr<const Job> job;
};

/// Write one line to its report socket.
struct AnswerReport {
  WorkerId worker;
  Verdict verdict = Verdict::proceed;
};

/// End its process tree, or its preparation. A second one shortens the grace.
struct EndWorker {
  WorkerId worker;
  Seconds grace{};
  bool explain = false;  ///< Collect the stacks first.
};

/// The broker has no use for its checkpoints and artifacts any more.
struct AbandonWorker {
  WorkerId worker;
};

using Action = std::variant<StartWorker, AnswerReport, EndWorker, AbandonWorker, StackRequest>;
using Actions = std::vector<Action>;

/// Cores, devices and memory. Whether a worker fits depends on the host's other agents too, so
/// the core asks rather than keeps count.
class Room {
 public:
  virtual ~Room() = default;

  /// Nothing if the worker does not fit now. Rank 0 of several also gets a rendezvous.
  virtual std::optional<WorkerStarted> reserve(const WantedWorker& wanted) = 0;
  virtual void release(const WorkerId& worker) = 0;
  virtual Capacity free() = 0;
  /// For Status.
  virtual std::optional<std::string> note() = 0;
};

}  // namespace tunemq::agent
