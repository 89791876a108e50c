/// Runs an OutputReader over a whole output, and keeps what it gave in forms that tests compare.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/core/output/reader.hpp"
#include "schemas/base/text.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::agent {

using Texts = std::vector<std::string>;

inline Spec minimizing(const Texts& names) {
  Spec spec;
  for (const std::string& name : names) spec.objectives.push_back({name});
  return spec;
}

/// Minimises `name` under ASHA.
inline Spec stopping_early(const std::string& name, std::optional<Step> max_step = {}) {
  Spec spec = minimizing({name});
  spec.early_stopping = EarlyStopping{.max_step = max_step};
  return spec;
}

/// `3 acc=0.5 loss=0.25`
inline std::string show_report(const WorkerReported& reported) {
  std::string text = format_number(reported.report.step.value);
  for (const auto& [name, value] : reported.report.metrics) {
    text += ' ' + name + '=' + format_float(value);
  }
  return text;
}

/// `spec` with the keys that a notice or an advice offers in backticks.
inline Spec following(std::string_view text, Spec spec) {
  const auto value_of = [&](std::string_view key) -> std::optional<std::string> {
    const std::size_t at = text.find(key);
    if (at == std::string_view::npos) return std::nullopt;
    const std::string_view rest = text.substr(at + key.size());
    return std::string(rest.substr(0, rest.find('`')));
  };
  if (const auto name = value_of("`minimize: ")) spec.objectives.front().metric = *name;
  if (const auto quoted = value_of("`pattern: ")) {
    spec.pattern = quoted->substr(1, quoted->size() - 2);
    for (std::size_t at = 0; (at = spec.pattern->find("''", at)) != std::string::npos; ++at) {
      spec.pattern->erase(at, 1);
    }
  }
  return spec;
}

/// A worker whose output is read to its end, `chunk` bytes at a time.
struct Printed {
  explicit Printed(std::string_view bytes, const Spec& spec = minimizing({"loss"}),
                   Step resumed_at = {}, std::size_t chunk = 4096)
      : reader(must(OutputRules::compile(spec)), resumed_at) {
    for (std::size_t at = 0; at < bytes.size(); at += chunk) {
      add(reader.feed(Stream::out, bytes.substr(at, chunk)));
    }
    add(reader.finish());
  }

  void add(const Output& output) {
    log += output.log;
    for (const WorkerReported& report : output.reports) {
      reports.push_back(show_report(report));
      steps.push_back(report.report.step.value);
      if (report.last.value_or(false)) last_steps.push_back(report.report.step.value);
      for (const auto& [name, unit] : report.units.value_or(std::map<std::string, std::string>{})) {
        units.push_back(unit);
      }
    }
    for (const Notice& notice : output.notices) {
      notice_kinds.push_back(notice.kind);
      notice_text += notice.text;
    }
  }

  OutputReader reader;
  std::string log;
  Texts reports;
  std::vector<double> steps;
  std::vector<double> last_steps;  ///< Of the reports that are marked `last`.
  Texts units;                     ///< Each change, in order.
  Texts notice_kinds;
  std::string notice_text;
};

}  // namespace tunemq::agent
