#include "gateway/api/artifacts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "io/files/file_range.hpp"
#include "io/files/files.hpp"
#include "io/files/folder_listing.hpp"

namespace tunemq::gateway {
namespace {

constexpr std::int64_t kPartBytes = std::int64_t{1} << 20;

struct UnpackedArtifacts {
  UnpackedArtifacts(const Experiment& experiment, TrialNumber number, const WorkerChoice& worker) {
    if (!experiment.pull_artifacts(number, folder.path(), worker)) return;
    files = value_or_throw(io::list_folder(folder.path()));
    // A link could point at any file of this machine.
    std::erase_if(files, [](const io::FolderEntry& entry) { return !S_ISREG(entry.mode); });
  }

  io::TemporaryFolder folder = value_or_throw(io::TemporaryFolder::make());
  std::vector<io::FolderEntry> files;
};

}  // namespace

Value list_artifacts(const Experiment& experiment, TrialNumber number, const WorkerChoice& worker) {
  const UnpackedArtifacts unpacked{experiment, number, worker};
  List listed;
  for (const io::FolderEntry& file : unpacked.files) {
    listed.emplace_back(Map{{"path", file.path}, {"size", file.size}});
  }
  return listed;
}

Response download_artifact(const Experiment& experiment, TrialNumber number,
                           const WorkerChoice& worker, const std::string& path) {
  const UnpackedArtifacts unpacked{experiment, number, worker};
  if (std::ranges::find(unpacked.files, path, &io::FolderEntry::path) == unpacked.files.end()) {
    throw NotFoundError(fmt::format("trial {} left no file '{}'", number, path));
  }
  // The open file outlives its folder, so nothing is left if the gateway dies while it sends.
  const std::string place = unpacked.folder.path() + "/" + path;
  const auto file = std::make_shared<io::Fd>(::open(place.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file) throw_failure(io::system_failure("cannot read " + path));

  const auto stream = [file](const BodyWriter& send) {
    for (std::int64_t offset = 0;; offset += kPartBytes) {
      const auto part = value_or_throw(io::read_range(file->get(), offset, kPartBytes));
      if (part.empty() || !send(part)) return;
    }
  };
  return download_response("application/octet-stream", path.substr(path.rfind('/') + 1), stream);
}

}  // namespace tunemq::gateway
