/// The parts of an agent that the executions of all its workers share.
#pragma once

#include <functional>

#include "agent/background.hpp"
#include "agent/core/reconciler.hpp"
#include "agent/execution/output_echo.hpp"
#include "agent/launch/launcher.hpp"
#include "agent/launch/reservations.hpp"
#include "agent/processes/supervisor_pool.hpp"
#include "agent/workspace/agent_folder.hpp"
#include "agent/workspace/log_writer.hpp"
#include "agent/workspace/plan_files.hpp"

namespace tunemq::agent {

struct ExecutionContext {
  Reconciler& core;
  AgentFolder& agent_folder;
  Background& background;
  LogWriter& logs;
  SupervisorPool& supervisors;
  PlanFiles& plan_files;
  Launcher& launcher;
  Reservations& reservations;
  OutputEcho* echo;  ///< Null without `--show-output`.
  /// Acts on the signals that have reached the agent since its loop last waited.
  std::function<void()> take_signals;
};

}  // namespace tunemq::agent
