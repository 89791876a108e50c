/// Follows the files that a spec's `metrics_file` matches, for one worker.
///
/// A program may append to its file, or write it anew each time, so a file that has changed is read
/// whole, and its rows are compared with those that it had. The calls here wait for the disk, so an
/// agent makes them in the background; see metrics_poller.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "agent/core/output/report_socket.hpp"
#include "agent/launch/trial_command.hpp"
#include "agent/metrics_files/metrics_table.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

class MetricsFiles {
 public:
  static constexpr std::int64_t kMaxFileBytes = std::int64_t{64} << 20U;

  /// `spec` must have a `metrics_file`.
  MetricsFiles(const Spec& spec, const WantedWorker& wanted, const TrialPaths& paths);

  /// Call it before the trial starts. What the files hold by then is an earlier run's.
  void skip_existing_rows();

  /// The rows that are new since the last call, for OutputReader::accept(). A line without its
  /// newline, and a file that cannot be parsed yet, wait for a later call.
  [[nodiscard]] std::vector<SocketReport> read_new_rows();

  struct LastRows {
    std::vector<SocketReport> reports;
    std::optional<std::string> fault;   ///< Names a malformed file and its line.
    std::optional<std::string> advice;  ///< Says why no file gave an objective.
  };
  /// After the trial has ended. If it was `cut_short`, its last line may lack digits, and is left.
  [[nodiscard]] LastRows read_last_rows(bool cut_short);

 private:
  /// A file's time of change, inode and size. Files are read in this order, the oldest first.
  using Stamp = std::tuple<std::int64_t, std::uint64_t, std::int64_t>;

  struct File {
    Stamp stamp;
    std::size_t text_hash = 0;
    std::vector<std::size_t> row_hashes;
    std::size_t earlier_rows = 0;  ///< How many of those were there before the trial.
    bool written = false;          ///< It has changed since the trial started.
    bool counts_from_zero = false;
    MetricsTable table;  ///< Its rows are not kept.
  };

  enum class LastLine : std::uint8_t { take, wait_for_newline };

  [[nodiscard]] std::map<std::pair<Stamp, std::string>, File*> list_files();
  /// Returns the rows that the file did not have.
  std::vector<MetricsRow> reread(const std::string& path, File& file, LastLine last_line);
  void add_reports(const std::string& path, std::vector<MetricsRow> rows,
                   std::vector<SocketReport>& reports);
  [[nodiscard]] std::string explain_missing_objective() const;

  std::string written_pattern_;  ///< As the spec has it, for messages.
  std::string pattern_;
  std::vector<std::string> allowed_folders_;
  std::vector<std::string> wanted_;  ///< Never empty. The objective is the first.
  ResumePoint resumed_;              ///< Step 0, unless the trial goes on from a kept folder.
  std::map<std::string, File> files_;
  /// Each checkpoint's folder may hold a copy of all rows so far, which count only once.
  std::unordered_set<std::size_t> numbered_rows_;
  std::string scoring_path_;  ///< The file that gave the objective last.
  std::optional<Step> scoring_step_;
};

}  // namespace tunemq::agent
