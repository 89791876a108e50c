/// How `run` and `submit` get from their arguments to stored experiments.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/arguments/spec_arguments.hpp"
#include "tunemq/client.hpp"

namespace tunemq::cli {

struct Submission {
  Spec spec;
  std::shared_ptr<const PreparedItems> items;  ///< Null unless the spec has items.
};

/// The arguments that both commands take.
struct SubmissionArguments {
  void describe(Arguments& arguments);
  /// Reads each spec with its items, and prints the warnings. A spec comes after those that it
  /// waits for, and otherwise in the order given.
  [[nodiscard]] std::vector<Submission> load() const;
  /// Submits them in order, and says what starts. It submits none if one waits for an experiment
  /// that is neither among them nor stored.
  [[nodiscard]] std::vector<Experiment> submit(const Client& client,
                                               const std::vector<Submission>& submissions) const;

  SpecArguments spec;
  std::vector<std::string> more_files;
  bool fresh = false;
  bool amend = false;
  bool retry_failed = false;
  bool quiet = false;
};

}  // namespace tunemq::cli
