/// Implements Client::import_from.

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "client/export/export_format.hpp"
#include "client/session.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq {
namespace {

/// Pieces of logs from an export of format 1 are sent once they have this many bytes.
constexpr std::int64_t kLogBatchBytes = std::int64_t{4} << 20U;

/// An export, unpacked. The file may come from anywhere, so all of it is checked.
class UnpackedExport {
 public:
  explicit UnpackedExport(std::string file)
      : file_(std::move(file)), folder_(value_or_throw(io::TemporaryFolder::make())) {
    if (!io::exists(file_)) throw NotFoundError(file_ + ": no such file");
    const Result<> unpacked = io::unpack_folder(file_, folder_.path());
    if (!unpacked) refuse(unpacked.failure().message);
  }

  [[nodiscard]] export_format::Manifest manifest() const {
    auto manifest =
        check(from_value<export_format::Manifest>(check(parse_json(read("manifest.json")))));
    if (manifest.format < 1 || manifest.format > export_format::kFormat) {
      refuse(fmt::format("its format is {}", manifest.format));
    }
    if (manifest.pages < 1) refuse("it has no events");
    return manifest;
  }

  [[nodiscard]] std::vector<Map> page(std::int64_t number) const {
    return check(decode<std::vector<Map>>(Document::parse(read(export_format::page_name(number)))));
  }

  void upload_files(const Session& session) const {
    io::BlobClient blobs = session.blobs();
    const std::string index = read("blobs.jsonl");
    std::vector<io::BatchItem> pieces;
    std::int64_t bytes = 0;
    std::int64_t number = 0;
    for (const std::string_view line : split_text(index, '\n')) {
      if (line.empty()) continue;
      const auto entry = check(from_value<export_format::BlobEntry>(check(parse_json(line))));
      const std::string name = export_format::blob_name(number++);
      if (check(io::sha256_of_file(path(name))) != entry.blob.sha256) refuse(name + " is damaged");
      if (!entry.offset) {
        session.value_of(blobs.upload(entry.blob.key, path(name)));
        continue;
      }
      pieces.push_back({entry.blob.key, entry.offset, read(name)});
      bytes += std::ssize(pieces.back().bytes);
      if (bytes < kLogBatchBytes) continue;
      session.value_of(blobs.write_batch(std::exchange(pieces, {})));
      bytes = 0;
    }
    session.value_of(blobs.write_batch(pieces));
  }

  void upload_packs(const Session& session, const export_format::Manifest& manifest) const {
    io::BlobClient blobs = session.blobs();
    std::int64_t number = 0;
    for (const std::string& sha256 : manifest.packs) {
      const std::string name = export_format::pack_name(number++);
      std::string bytes = read(name);
      if (io::sha256(bytes) != sha256) refuse(name + " is damaged");
      std::vector<io::BatchItem> items;
      for (auto& entry : check(
               decode<std::vector<export_format::PackEntry>>(Document::parse(std::move(bytes))))) {
        items.push_back({std::move(entry.key), entry.offset, std::move(entry.data.data)});
      }
      session.value_of(blobs.write_batch(items));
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

Experiment Client::import_from(const std::string& file,
                               const std::optional<std::string>& name) const {
  const UnpackedExport unpacked{file};
  const export_format::Manifest manifest = unpacked.manifest();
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
  unpacked.upload_files(*session_);
  unpacked.upload_packs(*session_, manifest);
  request::Import request{.key = io::random_id(), .name = name.value_or(manifest.name)};
  for (std::int64_t page = 0; page < manifest.pages; ++page) {
    request.events = unpacked.page(page);
    request.last = page + 1 == manifest.pages;
    session_->call(request);
  }
  return experiment(manifest.id.text);
}

}  // namespace tunemq
