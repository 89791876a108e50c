#include "agent/core/record_queue.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "schemas/codec/codec.hpp"

namespace tunemq::agent {
namespace {

/// How many skipped reports are kept because each is the last of some metric, or ties for the best.
constexpr std::size_t kMaxSkippedKept = 16;

/// Whether a report says something that no later report repeats.
bool must_arrive(const WorkerReported& reported) {
  return reported.done || reported.units || reported.notices;
}

std::set<std::string> names_in(const Spec& spec) {
  std::set<std::string> names{spec.metrics.begin(), spec.metrics.end()};
  for (const Objective& objective : spec.objectives) names.insert(objective.metric);
  for (const auto& [name, bound] : spec.constraints) names.insert(name);
  return names;
}

/// The first objective of a report, if it is there and finite. Lower is better.
std::optional<double> loss_of(const WorkerUpdate& record, const Spec& spec) {
  const auto* reported = std::get_if<WorkerReported>(&record);
  if (reported == nullptr || spec.is_batch()) return std::nullopt;
  const Objective& objective = spec.objectives.front();
  const auto score = reported->report.metrics.find(objective.metric);
  if (score == reported->report.metrics.end() || !std::isfinite(score->second)) return std::nullopt;
  return objective.loss(score->second);
}

}  // namespace

void RecordQueue::push(WorkerUpdate record, bool awaited) {
  const auto* reported = std::get_if<WorkerReported>(&record);
  if (reported != nullptr && !awaited && !must_arrive(*reported)) {
    skip_report(std::move(record));
    if (++skipped_in_a_row_ > reports_++ / kAllReports || skipped_.size() >= kMaxSkippedKept)
      queue_skipped();
    return;
  }
  const auto* attrs = std::get_if<WorkerSetAttrs>(&record);
  if (attrs != nullptr && merge_into_unsent(*attrs)) return;
  // Attributes may come with every report, and must not undo the skipping.
  if (attrs == nullptr) queue_skipped();
  append(std::move(record), awaited);
}

bool RecordQueue::merge_into_unsent(const WorkerSetAttrs& added) {
  const auto unsent = entries_.begin() + static_cast<std::ptrdiff_t>(sent_);
  const auto found = std::find_if(unsent, entries_.end(), [](const Entry& entry) {
    return std::holds_alternative<WorkerSetAttrs>(entry.record);
  });
  if (found == entries_.end()) return false;
  Entry& entry = *found;
  Map& attrs = std::get<WorkerSetAttrs>(entry.record).attrs;
  for (const auto& [name, value] : added.attrs) attrs.set(name, value);
  bytes_ -= std::exchange(entry.bytes, encode(entry.record).size());
  bytes_ += entry.bytes;
  return true;
}

void RecordQueue::skip_report(WorkerUpdate report) {
  const Metrics& metrics = std::get<WorkerReported>(report).report.metrics;
  std::optional<double> best = loss_of(report, *spec_);
  bool best_is_older = false;
  for (const WorkerUpdate& older : skipped_) {
    const auto loss = loss_of(older, *spec_);
    if (!loss || (best && *best <= *loss)) continue;
    best = loss;
    best_is_older = true;
  }
  std::erase_if(skipped_, [&](const WorkerUpdate& older) {
    const auto is_repeated = [&](const auto& metric) { return metrics.contains(metric.first); };
    return std::ranges::all_of(std::get<WorkerReported>(older).report.metrics, is_repeated) &&
           !(best_is_older && loss_of(older, *spec_) == best);
  });
  skipped_.push_back(std::move(report));
}

void RecordQueue::queue_skipped() {
  for (WorkerUpdate& report : skipped_) append(std::move(report), false);
  skipped_.clear();
  skipped_in_a_row_ = 0;
}

void RecordQueue::append(WorkerUpdate record, bool awaited) {
  const std::size_t bytes = encode(record).size();
  entries_.push_back({std::move(record), bytes, awaited});
  bytes_ += bytes;
  awaited_ += awaited ? 1 : 0;
  const bool is_full = bytes_ > kMaxBytes || entries_.size() - sent_ > kMaxRecords;
  if (!is_full) left_by_thinning_ = 0;
  if (!is_full || entries_.size() <= left_by_thinning_ + (left_by_thinning_ / 4)) return;
  drop_every_second_report();
  left_by_thinning_ = entries_.size();
}

void RecordQueue::acknowledge(std::int64_t count) {
  for (; first_ <= count && sent_ > 0; ++first_, --sent_) {
    const Entry& oldest = entries_.front();
    bytes_ -= oldest.bytes;
    sent_bytes_ -= oldest.bytes;
    awaited_ -= oldest.awaited ? 1 : 0;
    entries_.pop_front();
  }
}

bool RecordQueue::has_unsent() const {
  return sent_ < entries_.size() && sent_bytes_ < kWindowBytes;
}

void RecordQueue::write(HeldWorker& held, std::size_t& bytes_left) {
  held.first = first_;
  if (bytes_left == 0) return;
  for (; has_unsent(); ++sent_) sent_bytes_ += entries_[sent_].bytes;
  held.records.reserve(sent_);
  for (std::size_t index = 0; index < sent_; ++index) {
    held.records.push_back(entries_[index].record);
  }
  bytes_left -= std::min(bytes_left, sent_bytes_);
}

void RecordQueue::drop_every_second_report() {
  std::optional<double> best;
  std::size_t best_index = 0;
  for (std::size_t index = sent_; index < entries_.size(); ++index) {
    const auto loss = loss_of(entries_[index].record, *spec_);
    if (!loss || (best && *best <= *loss)) continue;
    best = loss;
    best_index = index;
  }

  std::set<std::string> unseen = names_in(*spec_);
  std::deque<Entry> kept;
  bool drop = false;
  for (std::size_t index = entries_.size(); index-- > 0;) {
    Entry& entry = entries_[index];
    const auto* reported = std::get_if<WorkerReported>(&entry.record);
    if (reported != nullptr && index >= sent_) {
      const auto is_reported = [reported](const std::string& name) {
        return reported->report.metrics.contains(name);
      };
      const bool last_of_a_name = std::erase_if(unseen, is_reported) > 0;
      const bool needed = last_of_a_name || entry.awaited || must_arrive(*reported) ||
                          (best && index == best_index);
      if (std::exchange(drop, !drop) && !needed) {
        bytes_ -= entry.bytes;
        continue;
      }
    }
    kept.push_front(std::move(entry));
  }
  entries_ = std::move(kept);
}

}  // namespace tunemq::agent
