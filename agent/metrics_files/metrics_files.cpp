#include "agent/metrics_files/metrics_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/core/output/text.hpp"
#include "agent/launch/trial_files.hpp"
#include "agent/metrics_files/glob.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::agent {
namespace {

constexpr const char* kFileSource = "metrics_file";
constexpr std::size_t kShownPathBytes = 400;

std::size_t hash_of(const MetricsRow& row) {
  return std::hash<std::string>{}(fmt::format("{} {}", row.step.value_or(-1), row.metrics));
}

/// JSON that is one value is whole or not parsed at all, and often ends with no newline.
std::string_view finished_lines(std::string_view text) {
  if (text.ends_with('}') || text.ends_with(']')) return text;
  return text.substr(0, text.find_last_of("\r\n") + 1);
}

/// A step of 0 among fractions is an evaluation before training, not the first epoch.
bool starts_at_zero(const std::vector<MetricsRow>& rows) {
  const auto is_fraction = [](const MetricsRow& row) {
    return row.step && *row.step != std::floor(*row.step);
  };
  return !rows.empty() && rows.front().step == 0 && std::ranges::none_of(rows, is_fraction);
}

SocketReport file_notice(std::string kind, std::string text) {
  return {.source = kFileSource, .notice = Notice{std::move(kind), std::move(text)}};
}

}  // namespace

MetricsFiles::MetricsFiles(const Spec& spec, const WantedWorker& wanted, const TrialPaths& paths)
    : written_pattern_(*spec.metrics_file),
      pattern_(metrics_file_pattern(spec, wanted, paths)),
      allowed_folders_(paths.readable_folders()),
      wanted_(recorded_metrics(spec)),
      resumed_(wanted.resume_point.value_or(ResumePoint{})) {}

void MetricsFiles::skip_existing_rows() {
  for (const auto& [key, file] : list_files()) {
    file->stamp = key.first;
    reread(key.second, *file, LastLine::take);
    file->earlier_rows = file->row_hashes.size();
  }
}

std::vector<SocketReport> MetricsFiles::read_new_rows() {
  std::vector<SocketReport> reports;
  for (const auto& [key, file] : list_files()) {
    const auto& [stamp, path] = key;
    if (std::exchange(file->stamp, stamp) == stamp) continue;
    file->written = true;
    add_reports(path, reread(path, *file, LastLine::wait_for_newline), reports);
  }
  return reports;
}

MetricsFiles::LastRows MetricsFiles::read_last_rows(bool cut_short) {
  LastRows last{.reports = read_new_rows()};
  if (cut_short) return last;
  for (const auto& [key, file] : list_files()) {
    if (!file->written) continue;
    const std::string& path = key.second;
    add_reports(path, reread(path, *file, LastLine::take), last.reports);
    const std::string shown = printable(path, kShownPathBytes);
    if (file->table.fault) last.fault = fmt::format("{}: {}", shown, *file->table.fault);
    if (path == scoring_path_ && file->table.ending_without_value.contains(wanted_.front())) {
      last.reports.push_back(file_notice(
          "metrics_file_no_value",
          fmt::format("the last {} in {} is not a number, so an earlier one is the score; if that "
                      "means the training diverged, write nan",
                      wanted_.front(), written_pattern_)));
    }
  }
  const bool has_earlier_score = resumed_.step > Step{};
  if (scoring_path_.empty() && !last.fault && !has_earlier_score) {
    last.advice = explain_missing_objective();
    last.reports.push_back(file_notice("metrics_file_no_score", *last.advice));
  }
  return last;
}

std::map<std::pair<MetricsFiles::Stamp, std::string>, MetricsFiles::File*>
MetricsFiles::list_files() {
  std::map<std::pair<Stamp, std::string>, File*> listed;
  for (const std::string& path : matching_paths(pattern_)) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const Stamp stamp{(status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec,
                      status.st_ino, status.st_size};
    listed[{stamp, path}] = &files_[path];
  }
  return listed;
}

std::vector<MetricsRow> MetricsFiles::reread(const std::string& path, File& file,
                                             LastLine last_line) {
  const Result<std::string> text = read_trial_file(path, kMaxFileBytes, allowed_folders_);
  if (!text) {
    file.table.fault = text.failure().message;
    return {};
  }
  const std::size_t text_hash = std::hash<std::string>{}(*text);
  const bool written_again = std::exchange(file.text_hash, text_hash) == text_hash &&
                             last_line == LastLine::wait_for_newline;
  file.table = parse_metrics(last_line == LastLine::take ? *text : finished_lines(*text), wanted_);
  std::vector<MetricsRow> rows = std::exchange(file.table.rows, {});
  std::vector<std::size_t> hashes(rows.size());
  std::ranges::transform(rows, hashes.begin(), hash_of);

  auto known = std::ranges::mismatch(hashes, file.row_hashes).in1 - hashes.begin();
  // Unless this trial has added to an earlier run's rows, it has replaced them, if by equal ones.
  if (file.earlier_rows > 0 && (written_again || std::cmp_less(known, file.earlier_rows))) {
    file.earlier_rows = 0;
    file.row_hashes.clear();
    file.counts_from_zero = false;
    known = 0;
  }
  // A file that is written anew is shorter for a moment, and its rows are not new for that.
  if (known == std::ssize(rows)) return {};
  file.row_hashes = std::move(hashes);
  // A file that holds only the latest step no longer shows where the steps began.
  file.counts_from_zero = starts_at_zero(rows) || (file.counts_from_zero && rows.front().step != 0);
  rows.erase(rows.begin(), rows.begin() + known);
  return rows;
}

void MetricsFiles::add_reports(const std::string& path, std::vector<MetricsRow> rows,
                               std::vector<SocketReport>& reports) {
  const bool shifted = files_.at(path).counts_from_zero || resumed_.shifted;
  for (MetricsRow& row : rows) {
    if (row.step && !numbered_rows_.insert(hash_of(row)).second) continue;
    const auto step = row.step ? std::optional(Step{*row.step + (shifted ? 1 : 0)}) : std::nullopt;
    if (row.metrics.contains(wanted_.front())) {
      if (!scoring_path_.empty() && scoring_path_ != path && step <= scoring_step_) {
        reports.push_back(file_notice(
            "metrics_file_twice",
            fmt::format("both {} and {} hold {}, and the later one gives the score; make "
                        "metrics_file match only one of them",
                        printable(scoring_path_, kShownPathBytes), printable(path, kShownPathBytes),
                        wanted_.front())));
      }
      scoring_path_ = path;
      scoring_step_ = step;
    }
    reports.push_back({.step = step,
                       .metrics = std::move(row.metrics),
                       .source = kFileSource,
                       .shifted = shifted && step});
  }
}

std::string MetricsFiles::explain_missing_objective() const {
  bool any_written = false;
  std::set<std::string> names;
  for (const auto& [path, file] : files_) {
    if (!file.written) continue;
    any_written = true;
    if (names.empty()) names = file.table.other_names;
  }
  if (!any_written) {
    return fmt::format("the trial wrote no file that matches metrics_file, which led to {}",
                       printable(pattern_, kShownPathBytes));
  }
  return fmt::format("the trial wrote no value of {} to {}{}{}", wanted_.front(), written_pattern_,
                     names.empty() ? "" : ", which has ", fmt::join(names, ", "));
}

}  // namespace tunemq::agent
