#include "agent/metrics_files/metrics_poller.hpp"

#include <algorithm>
#include <utility>

namespace tunemq::agent {
namespace {

/// The pause after a read is this many times as long as the read, so large files cost little CPU.
constexpr double kPausePerRead = 10;
constexpr Seconds kLongestPause{30};

}  // namespace

MetricsPoller::MetricsPoller(Background& background, MetricsFiles files)
    : background_(&background), files_(std::make_shared<MetricsFiles>(std::move(files))) {
  start_read({});
}

std::vector<SocketReport> MetricsPoller::advance(Seconds now) {
  std::vector<SocketReport> reports;
  if (auto rows = read_.take()) {
    last_ = **std::move(rows);
    reports = std::move(last_.reports);
    const Seconds took = ready() ? now - read_started_at_ : Seconds{};
    next_read_at_ = now + std::clamp(took * kPausePerRead, kInterval, kLongestPause);
    if (stage_ == Stage::skipping_existing_rows) stage_ = Stage::following;
    if (stage_ == Stage::reading_last_rows) stage_ = Stage::finished;
  }
  if (read_.pending()) return reports;
  if (stage_ == Stage::exited) {
    stage_ = Stage::reading_last_rows;
    start_read(now);
  } else if (stage_ == Stage::following && now >= next_read_at_) {
    start_read(now);
  }
  return reports;
}

void MetricsPoller::on_exit(bool cut_short) {
  stage_ = Stage::exited;
  cut_short_ = cut_short;
}

void MetricsPoller::start_read(Seconds now) {
  read_started_at_ = now;
  read_ = background_->run<MetricsFiles::LastRows>(
      WorkKind::metrics_files,
      [files = files_, stage = stage_,
       cut_short = cut_short_](io::BlobClient& /*blobs*/) -> Result<MetricsFiles::LastRows> {
        if (stage == Stage::reading_last_rows) return files->read_last_rows(cut_short);
        if (stage == Stage::following) return MetricsFiles::LastRows{files->read_new_rows()};
        files->skip_existing_rows();
        return MetricsFiles::LastRows{};
      });
}

}  // namespace tunemq::agent
