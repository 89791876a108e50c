#include "broker/blobs/blob_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "broker/blobs/folder_store.hpp"
#include "broker/blobs/s3/s3_store.hpp"
#include "io/log.hpp"

namespace tunemq::broker {

Result<std::unique_ptr<BlobStore>> open_blob_store(const std::string& location) {
  constexpr std::string_view kS3 = "s3://";
  if (location.starts_with(kS3)) return open_s3_store(location.substr(kS3.size()));
  if (location.empty() || location.find("://") != std::string::npos) {
    return invalid(
        fmt::format("cannot keep blobs in '{}'; name a folder or s3://BUCKET/PREFIX", location));
  }
  return open_folder_store(location);
}

Result<> check_key(std::string_view key) {
  constexpr std::size_t kLongestKey = 512;
  const auto allowed = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view("/-_.~").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const std::string parts = fmt::format("/{}/", key.substr(0, kLongestKey));
  if (key.size() <= kLongestKey && std::ranges::all_of(key, allowed) &&
      parts.find("//") == std::string::npos && parts.find("/.") == std::string::npos) {
    return {};
  }
  return invalid(fmt::format(
      "'{}' is not a blob's key: use up to {} letters, digits and -_.~, in parts between "
      "slashes that do not start with a dot",
      key.substr(0, kLongestKey), kLongestKey));
}

Result<> check_prefix(std::string_view prefix) {
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  return check_key(prefix);
}

std::string_view experiment_prefix(std::string_view key) {
  constexpr std::string_view kExperiments = "experiments/";
  const std::size_t slash = key.find('/', kExperiments.size());
  if (!key.starts_with(kExperiments) || slash == std::string_view::npos) return {};
  return key.substr(0, slash + 1);
}

Failure no_such_blob(const std::string& key) {
  return {FailureCode::not_found, "the broker's store has no blob " + key};
}

void log_if_failed(const Result<>& result) {
  if (!result) io::log_warning(result.failure().message);
}

}  // namespace tunemq::broker
