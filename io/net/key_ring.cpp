#include "io/net/key_ring.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "io/files/fd.hpp"

namespace tunemq::io {
namespace {

constexpr std::string_view kAdmissionSuffix = ".pub";

}  // namespace

std::vector<std::string> KeyRing::refresh() {
  std::vector<std::string> faults;
  if (const auto clients = list_clients()) {
    std::map<std::string, File> known = std::exchange(files_, {});
    callers_.clear();
    for (const std::string& client : *clients) {
      const Version version = version_of(client);
      const auto old = known.find(client);
      const bool same =
          old != known.end() && old->second.admission && old->second.version == version;
      const File file = same ? old->second : File{version, read_admission(path_of(client))};
      files_.emplace(client, file);
      if (!file.admission) {
        faults.push_back(file.admission.failure().message);
        continue;
      }
      // A key that stands in two files has the name that comes first.
      callers_.try_emplace(file.admission->public_key, Caller{client, file.admission->role});
    }
  } else {
    faults.push_back(clients.failure().message);
  }
  const std::vector<std::string> told = std::exchange(faults_, faults);
  std::erase_if(faults, [&](const auto& fault) { return std::ranges::count(told, fault) > 0; });
  return faults;
}

std::optional<Caller> KeyRing::find(const std::string& public_key) const {
  const auto caller = callers_.find(public_key);
  return caller == callers_.end() ? std::nullopt : std::optional(caller->second);
}

bool KeyRing::is_current(const std::string& public_key) const {
  const std::optional<Caller> caller = find(public_key);
  return caller && files_.at(caller->name).version == version_of(caller->name);
}

std::string KeyRing::path_of(const std::string& client) const {
  return fmt::format("{}/{}{}", folder_, client, kAdmissionSuffix);
}

KeyRing::Version KeyRing::version_of(const std::string& client) const {
  struct stat status{};
  if (::stat(path_of(client).c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

Result<std::vector<std::string>> KeyRing::list_clients() const {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{::opendir(folder_.c_str()), ::closedir};
  if (!listing && errno != ENOENT) return system_failure("cannot read " + folder_);
  std::vector<std::string> clients;
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.ends_with(kAdmissionSuffix) && !name.starts_with('.')) {
      clients.emplace_back(name.substr(0, name.size() - kAdmissionSuffix.size()));
    }
  }
  std::ranges::sort(clients);
  return clients;
}

}  // namespace tunemq::io
