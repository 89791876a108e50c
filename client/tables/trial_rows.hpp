/// Holds the trials of a table or a CSV file until the last has arrived. No row can be written
/// before then, since any trial may bring a name that needs a column of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "schemas/messages/trial_records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

/// The parameters that need columns: the spec's items and parameters, and then any others in the
/// order first seen, such as asked ones and those that an amendment removed.
class ParameterNames {
 public:
  explicit ParameterNames(const Spec& spec);

  void add(const Params& params);
  [[nodiscard]] const std::vector<std::string>& all() const { return names_; }
  /// All but the spec's constants. A constant counts if some trial ran with another value.
  [[nodiscard]] std::vector<std::string> varying() const;

 private:
  std::vector<std::string> names_;
  std::set<std::string> known_;
  std::map<std::string, Value> constants_;
};

/// Memory stays bounded: past a few megabytes, the trials move to a file that has no name.
class TrialRows {
 public:
  /// What the trials so far have between them.
  struct Contents {
    ParameterNames parameters;
    std::set<std::string> metrics;
    std::set<std::string> attrs;
    bool has_sets = false;
    bool has_origins = false;
    bool has_reasons = false;
    bool has_revisions = false;  ///< Some trial is of a later revision than the first.
  };

  explicit TrialRows(Spec spec);
  ~TrialRows();

  /// Throws SystemError if the temporary file cannot be written.
  void add(const TrialRecord& trial);
  /// Calls `visit` with each trial, in the order added. It may be called again.
  void for_each(const std::function<void(const TrialRecord&)>& visit) const;

  [[nodiscard]] const Spec& spec() const { return spec_; }
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }

 private:
  void move_to_file();

  Spec spec_;
  Contents contents_;
  std::unique_ptr<std::iostream> records_;  ///< Each as MessagePack, behind its size.
  std::int64_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tunemq
