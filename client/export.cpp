/// An experiment as one file: a zstd-compressed tar of
///
///     manifest.json   the format, the experiment's name and id, and how many pages of events
///     events-N        a page of events as MessagePack, which unlike JSON keeps every float
///     blobs.jsonl     line N describes blob-N: a whole blob, or with `offset` a piece of a log
///     blob-N

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "client/session.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/codec/msgpack.hpp"

namespace tunemq {
namespace {

constexpr std::int64_t kFormat = 1;

struct Manifest {
  std::int64_t format = 0;
  std::string name;
  ExperimentId id;
  std::int64_t pages = 0;

  static void fields(auto& self, auto& field) {
    field("format", self.format);
    field("name", self.name);
    field("id", self.id);
    field("pages", self.pages);
  }
};

struct BlobEntry {
  BlobRef blob;
  std::optional<std::int64_t> offset;

  static void fields(auto& self, auto& field) {
    BlobRef::fields(self.blob, field);
    field("offset", self.offset);
  }
};

std::string page_name(std::int64_t number) { return fmt::format("events-{}", number); }
std::string blob_name(std::int64_t number) { return fmt::format("blob-{}", number); }

void collect_blobs(const Value& value, std::vector<BlobRef>& found) {
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) collect_blobs(item, found);
  }
  const auto* map = value.get_if<Map>();
  if (map == nullptr) return;
  if (map->contains("key") && map->contains("size") && map->contains("sha256")) {
    if (auto blob = from_value<BlobRef>(value)) found.push_back(*std::move(blob));
  }
  for (const auto& [key, item] : *map) {
    // Users choose the keys inside these two, so a map there could look like a BlobRef.
    if (key != "params" && key != "spec") collect_blobs(item, found);
  }
}

class Exporter {
 public:
  Exporter(const Experiment& experiment, io::BlobClient blobs, std::string folder)
      : experiment_(experiment), blobs_(std::move(blobs)), folder_(std::move(folder)) {}

  void run() {
    value_or_throw(io::make_folders(folder_));
    // The experiment may be running, and may delete a blob before it is saved. A newer event
    // records that, so the newer events are saved too, until a pass finds all of its blobs.
    while (!save_blobs(save_events())) {
    }
    for (const TrialDetail& trial : experiment_.trial_details()) {
      for (const AttemptRecord& attempt : trial.attempts) {
        for (const WorkerRecord& worker : attempt.workers) save_log(worker.log);
      }
    }
    save("blobs.jsonl", index_);
    const Manifest manifest{kFormat, experiment_.name(), experiment_.id(), pages_};
    save("manifest.json", to_json(to_value(manifest)));
  }

 private:
  /// Saves the events up to now that are not saved yet, and returns the blobs that they name.
  std::vector<BlobRef> save_events() {
    std::vector<BlobRef> named;
    for (const std::int64_t latest = experiment_.status().seq; seq_ < latest;) {
      List page;
      for (Event& event : experiment_.read_events(seq_).events) {
        seq_ = event.seq;
        collect_blobs(page.emplace_back(std::move(event.data)), named);
      }
      if (page.empty()) break;
      save(page_name(pages_++), pack(page));
    }
    return named;
  }

  /// Returns false if any of them is no longer in the store.
  bool save_blobs(const std::vector<BlobRef>& named) {
    bool complete = true;
    for (const BlobRef& blob : named) {
      if (!seen_.insert(blob.key).second) continue;
      const Result<> saved = blobs_.download(blob, folder_ + "/" + blob_name(entries_));
      if (!saved && saved.failure().code == FailureCode::not_found) {
        complete = false;
        continue;
      }
      value_or_throw(saved);
      add_entry({blob});
    }
    return complete;
  }

  void save_log(const std::string& key) {
    for (std::int64_t offset = 0;;) {
      auto result = blobs_.read_log(key, offset);
      if (!result && result.failure().code == FailureCode::not_found) return;
      const io::LogPiece piece = value_or_throw(std::move(result));
      if (piece.bytes.empty()) return;
      save(blob_name(entries_), piece.bytes);
      add_entry({{key, std::ssize(piece.bytes), io::sha256(piece.bytes)}, piece.offset});
      offset = piece.offset + std::ssize(piece.bytes);
    }
  }

  void add_entry(const BlobEntry& entry) {
    index_ += to_json(to_value(entry)) + "\n";
    ++entries_;
  }

  void save(const std::string& name, std::string_view content) const {
    value_or_throw(io::replace_file(folder_ + "/" + name, content));
  }

  const Experiment& experiment_;
  io::BlobClient blobs_;
  std::string folder_;
  std::int64_t seq_ = 0;
  std::int64_t pages_ = 0;
  std::int64_t entries_ = 0;
  std::string index_;
  std::set<std::string> seen_;
};

/// An export, unpacked. The file may come from anywhere, so all of it is checked.
class UnpackedExport {
 public:
  explicit UnpackedExport(std::string file)
      : file_(std::move(file)), folder_(value_or_throw(io::TemporaryFolder::make())) {
    if (!io::exists(file_)) throw NotFoundError(file_ + ": no such file");
    const Result<> unpacked = io::unpack_folder(file_, folder_.path());
    if (!unpacked) refuse(unpacked.failure().message);
  }

  [[nodiscard]] Manifest manifest() const {
    auto manifest = check(from_value<Manifest>(check(parse_json(read("manifest.json")))));
    if (manifest.format != kFormat) refuse(fmt::format("its format is {}", manifest.format));
    if (manifest.pages < 1) refuse("it has no events");
    return manifest;
  }

  [[nodiscard]] std::vector<Map> page(std::int64_t number) const {
    return check(decode<std::vector<Map>>(Document::parse(read(page_name(number)))));
  }

  void upload_blobs(io::BlobClient blobs) const {
    const std::string index = read("blobs.jsonl");
    std::int64_t number = 0;
    for (std::string_view rest = index; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      const auto entry = check(from_value<BlobEntry>(check(parse_json(line))));
      const std::string name = blob_name(number++);
      if (check(io::sha256_of_file(path(name))) != entry.blob.sha256) refuse(name + " is damaged");
      if (entry.offset) {
        value_or_throw(blobs.write_log(entry.blob.key, *entry.offset, read(name)));
      } else {
        value_or_throw(blobs.upload(entry.blob.key, path(name)));
      }
    }
  }

 private:
  /// The path of an unpacked file. A symbolic link is refused, because it would let an archive have
  /// any local file sent to the broker.
  [[nodiscard]] std::string path(const std::string& name) const {
    std::string full = folder_.path() + "/" + name;
    struct stat entry{};
    if (lstat(full.c_str(), &entry) != 0 || !S_ISREG(entry.st_mode)) refuse("it has no " + name);
    return full;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return value_or_throw(io::read_file(path(name)));
  }

  template <class T>
  T check(Result<T> result) const {
    if (!result) refuse(result.failure().message);
    return *std::move(result);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InvalidError(
        fmt::format("cannot read {} as a file of `tunemq export`: {}", file_, cause));
  }

  std::string file_;
  io::TemporaryFolder folder_;
};

}  // namespace

void Experiment::export_to(const std::string& file) const {
  const std::string target = io::absolute_path(file);
  const auto scratch =
      value_or_throw(io::TemporaryFolder::make(target.substr(0, target.rfind('/') + 1)));
  const std::string content = scratch.path() + "/content";
  const std::string archive = scratch.path() + "/archive";
  Exporter{*this, session_->blobs(), content}.run();
  value_or_throw(io::pack_folder(content, archive));
  if (std::rename(archive.c_str(), target.c_str()) != 0) {
    throw_failure(io::system_failure("cannot write " + file));
  }
}

Experiment Client::import_from(const std::string& file,
                               const std::optional<std::string>& name) const {
  const UnpackedExport unpacked{file};
  const Manifest manifest = unpacked.manifest();
  // The broker checks this too, but only after the blobs have been written.
  for (const ExperimentStatus& present : experiments()) {
    if (present.id == manifest.id) {
      throw ConflictError(
          fmt::format("the experiment in {} is here already, as '{}'", file, present.name));
    }
    if (present.name == name.value_or(manifest.name)) {
      throw ConflictError(
          fmt::format("the name '{}' is in use; import under another", present.name));
    }
  }
  unpacked.upload_blobs(session_->blobs());
  request::Import request{.key = io::random_id(), .name = name.value_or(manifest.name)};
  for (std::int64_t page = 0; page < manifest.pages; ++page) {
    request.events = unpacked.page(page);
    request.last = page + 1 == manifest.pages;
    session_->call(request);
  }
  return experiment(manifest.id.text);
}

}  // namespace tunemq
