/// Implements Experiment::export_to.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <span>

#include "client/export/export_format.hpp"
#include "client/hidden_env.hpp"
#include "client/session.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq {
namespace {

constexpr std::size_t kPackBytes = std::size_t{4} << 20U;
constexpr std::size_t kPackEntries = 10'000;
constexpr std::size_t kLogsAtOnce = 1000;
constexpr std::int64_t kLossesToName = 20;

void collect_blobs(const Map& map, std::vector<BlobRef>& found);

void collect_blobs(const Value& value, std::vector<BlobRef>& found) {
  if (const auto* map = value.get_if<Map>()) collect_blobs(*map, found);
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) collect_blobs(item, found);
  }
}

void collect_blobs(const Map& map, std::vector<BlobRef>& found) {
  if (map.contains("sha256") && map.contains("key") && map.contains("size")) {
    if (auto blob = from_value<BlobRef>(map)) found.push_back(*std::move(blob));
  }
  // Users choose the keys inside these, so a map there could look like a BlobRef.
  constexpr auto kUsersOwn = std::to_array<std::string_view>(
      {"params", "spec", "attrs", "programs", "spelled", "value", "domain", "domains", "proposal"});
  for (const auto& [key, item] : map) {
    if (item.get_if<Map>() == nullptr && item.get_if<List>() == nullptr) continue;
    if (std::ranges::count(kUsersOwn, key) == 0) collect_blobs(item, found);
  }
}

/// Whether a read failed because of the blob itself, and not because of the way to it.
bool is_loss(const Failure& failure) {
  return failure.code == FailureCode::not_found ||
         failure.message.find("is damaged in the broker's store") != std::string::npos;
}

/// Writes all the files of an export into a folder.
class Exporter {
 public:
  Exporter(const Experiment& experiment, Session& session, std::string folder)
      : experiment_(experiment),
        session_(session),
        blobs_(session.blobs()),
        folder_(std::move(folder)),
        manifest_{export_format::kFormat, experiment.name(), experiment.id()} {}

  /// Returns the warnings.
  std::vector<std::string> run() && {
    value_or_throw(io::make_folders(folder_));
    // The experiment may be running, and may delete a blob before it is saved. A newer event
    // records that, so the newer events are saved too, until a pass finds all of its blobs.
    while (!save_blobs(save_events())) {
    }
    for (const auto& [key, part] : submitted_) {
      if (missing_.contains(key)) note_loss(part);
    }
    save_logs_and_find_losses();
    save_pack();
    save("blobs.jsonl", index_);
    save("manifest.json", to_json(to_value(manifest_)));
    if (losses_ > kLossesToName) {
      warnings_.push_back("the store has lost " + counted(losses_ - kLossesToName, "more file"));
    }
    return std::move(warnings_);
  }

 private:
  /// Saves the events up to now that are not saved yet, and returns the blobs that they name.
  std::vector<BlobRef> save_events() {
    std::vector<BlobRef> named;
    for (const std::int64_t latest = experiment_.progress().seq; seq_ < latest;) {
      const auto page = session_.call(request::ReadEvents{experiment_.id().text, seq_}).events;
      if (page.empty()) break;
      for (const Map& event : page) {
        collect_blobs(event, named);
        if (event.contains("spec")) note_submission(event);
      }
      seq_ = page.back().at("seq").as<std::int64_t>();
      save(export_format::page_name(manifest_.pages++), encode(page));
    }
    return named;
  }

  void note_submission(const Map& event) {
    for (const auto& [key, part] : {std::pair{"snapshot", "a snapshot of the code"},
                                    {"payload", "a pickled function"},
                                    {"items", "a list of items"}}) {
      std::vector<BlobRef> found;
      if (const Value* value = event.find(key)) collect_blobs(*value, found);
      for (const BlobRef& blob : found) submitted_.emplace(blob.key, part);
    }
  }

  /// Returns false if any of them is no longer in the store.
  bool save_blobs(const std::vector<BlobRef>& named) {
    const std::size_t missing_before = missing_.size();
    std::vector<BlobRef> small;
    for (const BlobRef& blob : named) {
      if (!seen_.insert(blob.key).second) continue;
      if (blob.size > blob_request::kChunkBytes ||
          blob.key.starts_with(blob_request::kSharedPrefix)) {
        save_as_file(blob);
      } else {
        small.push_back(blob);
      }
    }
    for (std::size_t done = 0; done < small.size();)
      done += pack_first_blobs(std::span(small).subspan(done));
    return missing_.size() == missing_before;
  }

  void save_as_file(const BlobRef& blob) {
    const Result<> saved = blobs_.download(blob, folder_ + "/" + export_format::blob_name(files_));
    if (!saved && is_loss(saved.failure())) {
      missing_.insert(blob.key);
      return;
    }
    session_.value_of(saved);
    index_ += to_json(to_value(export_format::BlobEntry{blob})) + "\n";
    ++files_;
  }

  /// Returns how many of them it has dealt with.
  std::size_t pack_first_blobs(std::span<const BlobRef> blobs) {
    auto read = blobs_.read_blobs(blobs);
    if (!read && is_loss(read.failure())) {
      // One of them is damaged. Halving finds it in a few requests.
      if (blobs.size() > 1) return pack_first_blobs(blobs.first(blobs.size() / 2));
      missing_.insert(blobs.front().key);
      return 1;
    }
    std::size_t done = 0;
    for (std::optional<std::string>& bytes : session_.value_of(std::move(read))) {
      const std::string& key = blobs[done++].key;
      if (bytes) {
        pack({key, std::nullopt, {*std::move(bytes)}});
      } else {
        missing_.insert(key);
      }
    }
    return done;
  }

  /// Most blobs that are missing were deleted on purpose. One is lost if its trial still lists it.
  void save_logs_and_find_losses() {
    files_pruned_ = experiment_.progress().files_pruned;
    for (const TrialDetail& trial : experiment_.trial_details()) {
      const TrialNumber number = trial.record.trial;
      for (const Checkpoint& checkpoint : trial.checkpoints) {
        if (missing_.contains(checkpoint.blob.key)) note_loss_of(number, "a checkpoint");
      }
      for (const AttemptRecord& attempt : trial.attempts) {
        for (const WorkerRecord& worker : attempt.workers) add_worker(number, worker);
      }
      if (log_keys_.size() >= kLogsAtOnce) pack_logs();
    }
    pack_logs();
  }

  void add_worker(TrialNumber trial, const WorkerRecord& worker) {
    if (worker.artifacts && missing_.contains(worker.artifacts->key))
      note_loss_of(trial, "the artifacts");
    log_keys_.push_back(worker.log);
    if (worker.log_bytes > 0) trials_by_log_.emplace(worker.log, trial);
    if (worker.stdout_log) log_keys_.push_back(*worker.stdout_log);
  }

  void pack_logs() {
    for (std::size_t done = 0; done < log_keys_.size();) {
      for (auto& start : session_.value_of(blobs_.read_logs(std::span(log_keys_).subspan(done)))) {
        pack_log(log_keys_[done++], std::move(start));
      }
    }
    log_keys_.clear();
    trials_by_log_.clear();
  }

  void pack_log(const std::string& key, io::LogStart start) {
    if (start.pieces.empty() && trials_by_log_.contains(key))
      note_loss_of(trials_by_log_[key], "a log");
    std::int64_t end = 0;
    const auto pack_piece = [&](io::LogPiece piece) {
      end = piece.offset + std::ssize(piece.bytes);
      pack({key, piece.offset, {std::move(piece.bytes)}});
    };
    for (io::LogPiece& piece : start.pieces) pack_piece(std::move(piece));
    while (start.more) {
      io::LogPiece piece = session_.value_of(blobs_.read_log(key, end));
      if (piece.bytes.empty()) return;
      pack_piece(std::move(piece));
    }
  }

  void note_loss_of(TrialNumber trial, std::string_view part) {
    if (!files_pruned_) note_loss(fmt::format("{} of trial {}", part, trial));
  }

  void note_loss(std::string_view part) {
    if (++losses_ > kLossesToName) return;
    warnings_.push_back(fmt::format("the store has lost {}, so the export lacks that too", part));
  }

  void pack(export_format::PackEntry entry) {
    pack_bytes_ += entry.data.data.size();
    pack_.push_back(std::move(entry));
    if (pack_bytes_ >= kPackBytes || pack_.size() == kPackEntries) save_pack();
  }

  void save_pack() {
    if (pack_.empty()) return;
    const std::string bytes = encode(std::exchange(pack_, {}));
    pack_bytes_ = 0;
    save(export_format::pack_name(std::ssize(manifest_.packs)), bytes);
    manifest_.packs.push_back(io::sha256(bytes));
  }

  void save(const std::string& name, std::string_view content) const {
    value_or_throw(io::replace_file(folder_ + "/" + name, content));
  }

  const Experiment& experiment_;
  Session& session_;
  io::BlobClient blobs_;
  std::string folder_;
  export_format::Manifest manifest_;
  std::int64_t seq_ = 0;
  std::int64_t files_ = 0;
  std::string index_;
  std::vector<export_format::PackEntry> pack_;
  std::size_t pack_bytes_ = 0;
  std::set<std::string> seen_;
  std::set<std::string> missing_;
  std::map<std::string, std::string> submitted_;      ///< By key, what a submission's blob is.
  std::vector<std::string> log_keys_;                 ///< Of the logs that are not packed yet.
  std::map<std::string, TrialNumber> trials_by_log_;  ///< For those of them that cannot be empty.
  bool files_pruned_ = false;
  std::int64_t losses_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> Experiment::export_to(const std::string& file) const {
  const std::string target = io::absolute_path(file);
  const auto scratch =
      value_or_throw(io::TemporaryFolder::make(target.substr(0, target.rfind('/') + 1)));
  const std::string content = scratch.path() + "/content";
  const std::string archive = scratch.path() + "/archive";
  std::vector<std::string> warnings = Exporter{*this, *session_, content}.run();
  if (const Spec own = spec(); !own.env.empty() && own.env == with_hidden_env(own).env) {
    warnings.emplace_back(
        "the values of `env` are hidden from a reader's key, so the export lacks them, and its "
        "trials would not run as they did");
  }
  value_or_throw(io::pack_folder(content, archive));
  if (std::rename(archive.c_str(), target.c_str()) != 0) {
    throw_failure(io::system_failure("cannot write " + file));
  }
  return warnings;
}

}  // namespace tunemq
