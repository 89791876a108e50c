/// Explains why an objective was never read: which names were printed instead, which lines held
/// its name, and what would read them.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/core/output/rules.hpp"

namespace tunemq::agent {

/// It needs to be fed only until every objective has a value.
class MissingScore {
 public:
  /// `rules` must outlive it.
  explicit MissingScore(const OutputRules& rules) : rules_(&rules) {}

  void on_line(std::string_view line, const std::vector<Mention>& mentions);
  void on_reported_name(std::string_view name);

  /// The first names that came with a number, after any objective that came without one.
  [[nodiscard]] std::vector<std::string> seen_names() const;
  /// `recent` is the end of the log, which is searched if no line has held the exact name.
  [[nodiscard]] std::string advice(const Objective& objective, std::string_view recent) const;

  /// A line that holds an objective's name.
  struct NamingLine {
    std::string text;
    std::size_t name_at = 0;
    std::string next;  ///< The line after it, in case it is a table's header.
  };

 private:
  void remember_naming_line(std::string_view line, const Mention& mention);
  [[nodiscard]] bool is_new(std::string_view name) const;

  const OutputRules* rules_;
  std::vector<std::string> seen_names_;
  /// The first objective that came with no number, and what it came with.
  std::string unreadable_;
  std::map<std::string_view, std::deque<NamingLine>> naming_lines_;  ///< The latest, by objective.
  bool awaits_next_line_ = false;
};

}  // namespace tunemq::agent
