#include "agent/workspace/needed_files.hpp"

#include <utility>

namespace tunemq::agent {
namespace {

/// The first path for which `test` holds, or null.
const PreparedPath* find_prepared(const NeededFiles& needed, const auto& test) {
  for (const PreparedPath* prepared :
       {needed.workdir.get(), needed.payload.get(), needed.python.get(), needed.inputs.get()}) {
    if (prepared != nullptr && test(*prepared)) return prepared;
  }
  return nullptr;
}

}  // namespace

bool NeededFiles::ready() const {
  const auto is_unusable = [](const PreparedPath& one) {
    return !one.ready || one.being_checked || one.damage;
  };
  return find_prepared(*this, is_unusable) == nullptr;
}

bool NeededFiles::being_checked() const {
  return find_prepared(*this, [](const PreparedPath& one) { return one.being_checked; }) != nullptr;
}

std::optional<std::string> NeededFiles::damage() const {
  const auto* found =
      find_prepared(*this, [](const PreparedPath& one) { return one.damage.has_value(); });
  return found != nullptr ? found->damage : std::nullopt;
}

std::optional<TrialError> NeededFiles::error() const {
  const auto* found =
      find_prepared(*this, [](const PreparedPath& one) { return one.error.has_value(); });
  return found != nullptr ? found->error : std::nullopt;
}

std::string NeededFiles::take_setup_log() const {
  return logs_setup ? std::exchange(workdir->setup_log, {}) : std::string();
}

void NeededFiles::fill_in(TrialPaths& paths) const {
  paths.workdir = workdir->path;
  if (payload) paths.payload = payload->path;
  if (python) paths.python = python->path;
  if (inputs) paths.inputs = inputs->path;
}

}  // namespace tunemq::agent
