/// The flags that state what this machine offers to trials, in place of what would be detected.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/host.hpp"
#include "cli/command.hpp"

namespace tunemq::cli {

/// `--cpus`, `--gpus`, `--xpus`, `--memory` and `--resource`, for the commands that run trials.
class HostArguments {
 public:
  void describe(Arguments& arguments);
  Result<agent::HostOptions> options() const;
  /// The same flags again, for a child `tunemq agent`.
  [[nodiscard]] std::vector<std::string> flags() const;

 private:
  std::optional<std::int64_t> cpus_;
  std::optional<std::string> gpus_;
  std::optional<std::string> xpus_;
  std::optional<std::string> memory_;
  std::vector<std::string> custom_;
};

}  // namespace tunemq::cli
