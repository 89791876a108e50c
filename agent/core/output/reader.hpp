/// Turns what a worker prints, or writes to its report socket, into a log and numbered reports.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/core/output/report_socket.hpp"
#include "agent/core/output/rules.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// A worker's stdout and stderr. Each has its own unfinished line.
enum class Stream : std::uint8_t { out, error };

/// What some bytes amounted to. Its size is bounded by theirs plus one unfinished line.
struct Output {
  std::string log;  ///< Finished lines, with redraws collapsed and escape sequences removed.
  std::vector<WorkerReported> reports;
  /// After OutputReader::keep_lines(): for each report, the line that gave it.
  std::vector<std::string> lines;
  std::vector<Notice> notices;  ///< For Worker::add_notice().
};

/// What a report from the socket or from a metrics file amounted to.
struct AcceptedReport {
  /// Pass this on first. It has the printed reports that were held back until now, and notices.
  Output earlier;
  WorkerReported reported;
  /// It holds nothing to record, as when it gave way to another source. It is still answered.
  bool superseded = false;
};

/// One for each worker. Its memory is bounded whatever the worker prints.
class OutputReader {
 public:
  /// Unnumbered reports count on from `resumed_at`, the step of the worker's checkpoint.
  explicit OutputReader(OutputRules rules, Step resumed_at = {});
  OutputReader(OutputReader&& other) noexcept;
  OutputReader& operator=(OutputReader&& other) noexcept;
  ~OutputReader();

  /// Fills Output::lines from now on.
  void keep_lines();
  /// For a resumed trial: whether its earlier attempts counted their steps from 0.
  void set_shifted(bool shifted);

  /// The bytes may be cut anywhere.
  [[nodiscard]] Output feed(Stream stream, std::string_view bytes);
  /// At the end of the output: reads the lines that have no newline, and gives the reports that
  /// were held back and the notices about printed scores.
  [[nodiscard]] Output finish();

  /// Gives a report its step, and decides between it and other sources of the same metrics.
  [[nodiscard]] AcceptedReport accept(const SocketReport& report);

  /// The end of the log, unfinished lines included: what errors/cause.hpp takes as `output`.
  [[nodiscard]] std::string recent() const;
  /// For WorkerEnded: empty if every objective was reported, else the first names seen.
  [[nodiscard]] std::vector<std::string> seen_names() const;
  /// For WorkerEnded: empty if every objective's last value is finite, else the last few lines.
  [[nodiscard]] std::string log_tail_if_unscored() const;
  /// For WorkerEnded, if an objective is missing: the lines that hold its name, and what to do.
  [[nodiscard]] std::optional<std::string> advice() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunemq::agent
