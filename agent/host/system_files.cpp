#include "agent/host/system_files.hpp"

#include <dirent.h>

#include <algorithm>

#include "io/files/files.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {

std::vector<std::string> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::vector<std::string> read_parts(const std::string& path, std::string_view separators) {
  const Result<std::string> content = io::read_file(path);
  return content ? split_at(*content, separators) : std::vector<std::string>{};
}

std::string read_property(const std::string& path, std::string_view key) {
  const std::vector<std::string> words = read_parts(path, " \t\n=");
  const auto found = std::ranges::find(words, key);
  return words.end() - found >= 2 ? found[1] : "";
}

std::vector<std::int64_t> numbered_entries(const std::string& folder, std::string_view prefix) {
  std::vector<std::int64_t> numbers;
  DIR* listing = ::opendir(folder.c_str());
  if (listing == nullptr) return numbers;
  while (const dirent* entry = ::readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parse_integer(name.substr(prefix.size()))) numbers.push_back(*number);
  }
  ::closedir(listing);
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace tunemq::agent
