/// Reads a worker's metrics files again and again on a background thread, so that neither a large
/// file nor a slow disk holds up the agent's loop.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/background.hpp"
#include "agent/metrics_files/metrics_files.hpp"

namespace tunemq::agent {

class MetricsPoller {
 public:
  /// The loop must call advance() at least this often.
  static constexpr Seconds kInterval{0.1};

  /// Starts to note what the files hold already.
  MetricsPoller(Background& background, MetricsFiles files);

  /// Returns the rows that have arrived, and starts the next read if it is due.
  [[nodiscard]] std::vector<SocketReport> advance(Seconds now);
  /// The trial has ended, so the next read is the last.
  void on_exit(bool cut_short);

  /// Whether the trial may start.
  [[nodiscard]] bool ready() const { return stage_ != Stage::skipping_existing_rows; }
  [[nodiscard]] bool finished() const { return stage_ == Stage::finished; }
  /// Once finished; see MetricsFiles::LastRows.
  [[nodiscard]] const std::optional<std::string>& fault() const { return last_.fault; }
  [[nodiscard]] const std::optional<std::string>& advice() const { return last_.advice; }

 private:
  enum class Stage : std::uint8_t {
    skipping_existing_rows,
    following,
    exited,  ///< The last read waits for the one before it.
    reading_last_rows,
    finished,
  };

  void start_read(Seconds now);

  Background* background_;
  std::shared_ptr<MetricsFiles> files_;  ///< Shared with the one read that is under way.
  Stage stage_ = Stage::skipping_existing_rows;
  Task<MetricsFiles::LastRows> read_;
  Seconds read_started_at_{};
  Seconds next_read_at_{};
  bool cut_short_ = false;
  MetricsFiles::LastRows last_;
};

}  // namespace tunemq::agent
