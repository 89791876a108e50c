/// Writes Prometheus's text format.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schemas/base/value.hpp"

namespace tunemq::gateway {

class PrometheusText {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string>>;

  /// Starts the metric `tunemq_NAME`; all its samples follow.
  void family(std::string_view name, std::string_view type, std::string_view help);
  void sample(const Labels& labels, const Value& number, std::string_view suffix = "");

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
  std::set<std::string> written_;
};

}  // namespace tunemq::gateway
