#include "io/files/ignore_rules.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>

#include "schemas/base/text.hpp"

namespace tunemq::io {
namespace {

constexpr std::string_view kAnyFolders = "**";

/// Trailing spaces do not count, unless a backslash protects them.
std::string_view without_trailing_spaces(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t index = 0; index < line.size(); ++index) {
    if (line[index] == '\\') {
      end = ++index + 1;
    } else if (line[index] != ' ') {
      end = index + 1;
    }
  }
  return line.substr(0, end);
}

/// Backs up only to the latest `**`, which is enough and keeps the time quadratic at worst.
bool matches(std::span<const std::string> pattern, std::span<const std::string> path) {
  std::size_t part = 0;
  std::size_t name = 0;
  std::optional<std::pair<std::size_t, std::size_t>> retry;
  while (name < path.size()) {
    if (part < pattern.size() && pattern[part] == kAnyFolders) {
      retry = {++part, name};
    } else if (part < pattern.size() &&
               ::fnmatch(pattern[part].c_str(), path[name].c_str(), 0) == 0) {
      ++part;
      ++name;
    } else if (retry) {
      part = retry->first;
      name = ++retry->second;
    } else {
      return false;
    }
  }
  return part == pattern.size();
}

}  // namespace

void IgnoreRules::add(std::string_view text, const Path& folder) {
  for (const std::string_view whole_line : split_text(text, '\n')) {
    std::string_view line = without_trailing_spaces(whole_line);
    if (line.empty() || line.starts_with('#')) continue;

    Rule rule{.depth = folder.size(), .negated = line.starts_with('!')};
    if (rule.negated) line.remove_prefix(1);
    rule.only_folders = line.ends_with('/');
    if (rule.only_folders) line.remove_suffix(1);
    if (line.find('/') == std::string_view::npos) rule.pattern.emplace_back(kAnyFolders);
    if (line.starts_with('/')) line.remove_prefix(1);
    if (line.empty()) continue;

    for (const std::string_view part : split_text(line, '/')) {
      const bool stars = part.size() > 1 && std::ranges::count(part, '*') == std::ssize(part);
      rule.pattern.emplace_back(stars ? kAnyFolders : part);
    }
    // At the end, `**` stands for what is inside a folder, and not for the folder itself.
    if (rule.pattern.back() == kAnyFolders) rule.pattern.emplace_back("*");
    rules_.push_back(std::move(rule));
  }
}

bool IgnoreRules::ignores(const Path& path, bool is_folder, bool otherwise) const {
  for (const Rule& rule : std::views::reverse(rules_)) {
    if (rule.only_folders && !is_folder) continue;
    if (matches(rule.pattern, std::span(path).subspan(rule.depth))) return !rule.negated;
  }
  return otherwise;
}

}  // namespace tunemq::io
