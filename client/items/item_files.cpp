#include "client/items/item_files.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <utility>

#include "client/spec_file.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/import/encoding.hpp"
#include "schemas/spec/grammar/words.hpp"
#include "tunemq/errors.hpp"

namespace tunemq {
namespace {

/// Linux passes a program no word or variable of over 128 KiB, and a variable also has a name.
constexpr std::size_t kLongestLine = std::size_t{127} << 10U;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Cuts the blocks of a list into its lines.
class LineSplitter {
 public:
  LineSplitter(const ListFile& file, std::vector<std::string>& warnings, const TextVisitor& visit)
      : file_(file),
        warnings_(warnings),
        visit_(visit),
        separator_(file.split_at_nul ? '\0' : '\n') {}

  void add(std::string_view block) {
    for (std::size_t end = 0; (end = block.find(separator_)) != std::string_view::npos;) {
      take(partial_.empty() ? block.substr(0, end) : partial_.append(block.substr(0, end)));
      partial_.clear();
      block.remove_prefix(end + 1);
    }
    partial_ += block;
    if (partial_.size() > kLongestLine + 1) check(partial_);
  }

  void finish() {
    if (line_ == 0 && !file_.split_at_nul) {
      // In a file with no LF at all, CR ends the lines, as some programs on a Mac still save them.
      for (const std::string_view line : split_text(partial_, '\r')) take(line);
      return;
    }
    if (line_ == 0 && partial_.find('\n') != std::string::npos) {
      warnings_.push_back(formats::error_in_file(file_.name,
                                                 "holds no NUL, so all of it is one item; for one "
                                                 "item on each line, leave out --null")
                              .message);
    }
    take(partial_);
  }

 private:
  void take(std::string_view line) {
    if (!file_.split_at_nul) {
      // Files that were joined have a byte order mark before each part, and DOS ends one with ^Z.
      if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
      while (line.ends_with('\r')) line.remove_suffix(1);
      if (grammar::trim(line).empty() || line == "\x1A") line = {};
      if (grammar::trim(line).size() != line.size()) warn_of_spaces();
    }
    if (!line.empty()) {
      check(line);
      visit_(line);
    }
    ++line_;
  }

  void warn_of_spaces() {
    if (std::exchange(warned_of_spaces_, true)) return;
    constexpr std::string_view kCause =
        "the space at the start or the end of this line is part of its item";
    warnings_.push_back(formats::error_at_line(file_.name, line_, kCause).message);
  }

  void check(std::string_view line) const {
    if (line_ == 0 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      refuse("the list is UTF-16; save it as UTF-8");
    }
    if (line.find('\0') != std::string_view::npos) {
      refuse(
          "this line has a NUL byte; give --null for the output of `find -print0`, and save "
          "any other list as UTF-8");
    }
    if (line.size() > kLongestLine) {
      refuse(fmt::format("an item may have {} at most, since it is one word of a command",
                         format_size(kLongestLine)));
    }
    if (!utf8::is_valid(line)) {
      refuse(fmt::format("'{}' is not valid UTF-8; mend it, or convert the list with iconv",
                         grammar::displayable(utf8::truncate(line, limits::kNameBytes))));
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw_failure(formats::error_at_line(file_.name, line_, cause));
  }

  const ListFile& file_;
  std::vector<std::string>& warnings_;
  const TextVisitor& visit_;
  char separator_;
  std::string partial_;  ///< The start of a line that goes on in the next block.
  std::size_t line_ = 0;
  bool warned_of_spaces_ = false;
};

/// The pattern that matches only `path`.
std::string literal_pattern(std::string_view path) {
  std::string pattern;
  for (const char next : path) {
    if (std::string_view("*?[]{},\\").find(next) != std::string_view::npos) pattern += '\\';
    pattern += next;
  }
  return pattern;
}

[[noreturn]] void refuse_pattern(const std::string& pattern, std::string_view cause) {
  throw_failure(formats::error_in_file("the pattern " + grammar::show(pattern), cause));
}

/// Collects the paths that match patterns. glob(3) does all but `**`.
class PathMatcher {
 public:
  explicit PathMatcher(std::string shown) : shown_(std::move(shown)) {}

  void add(const std::string& pattern) {
    constexpr std::string_view kAnyDepth = "/**/";
    const std::string whole = pattern.ends_with("/**") ? pattern + "/*" : pattern;
    const std::size_t place = whole.find(kAnyDepth);
    if (place == std::string::npos) {
      for (std::string& path : expand(whole)) paths_.push_back(std::move(path));
      if (std::ssize(paths_) > limits::kItems) {
        refuse_pattern(shown_,
                       fmt::format("matches over {}, which is the most jobs that a batch may have",
                                   counted(limits::kItems, "path")));
      }
      return;
    }
    for (const std::string& folder : expand(whole.substr(0, place + 1))) {
      add_at_any_depth(folder, whole.substr(place + kAnyDepth.size()));
    }
  }

  std::vector<std::string> sorted() && {
    std::ranges::sort(paths_);
    paths_.erase(std::unique(paths_.begin(), paths_.end()), paths_.end());
    return std::move(paths_);
  }

 private:
  /// As in a shell, `**` enters no hidden folder and follows no link. `folder` ends with a slash.
  void add_at_any_depth(const std::string& folder, const std::string& rest) {
    add(literal_pattern(folder) + rest);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code vanished;
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || entry->is_symlink(vanished) || !entry->is_directory(vanished))
        continue;
      add_at_any_depth(folder + name + "/", rest);
    }
    if (error) refuse_pattern(shown_, fmt::format("cannot read {}: {}", folder, error.message()));
  }

  [[nodiscard]] std::vector<std::string> expand(const std::string& pattern) const {
    // Without this, the files of a folder that may not be read would be left out in silence.
    const auto stops_at = [](const char* /*folder*/, int error) { return error == EACCES ? 1 : 0; };
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> guard{&found, ::globfree};
    const int outcome =
        ::glob(pattern.c_str(), GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT, stops_at, &found);
    if (outcome == GLOB_NOMATCH) return {};
    if (outcome != 0) refuse_pattern(shown_, "one of its folders cannot be read");
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    if (pattern.ends_with(".*")) {
      std::erase_if(paths, [](const std::string& path) {
        return path.ends_with("/.") || path.ends_with("/..");
      });
    }
    return paths;
  }

  std::string shown_;
  std::vector<std::string> paths_;
};

}  // namespace

void for_each_line(const ListFile& file, std::vector<std::string>& warnings,
                   const TextVisitor& visit) {
  LineSplitter splitter(file, warnings, visit);
  value_or_throw(read_in_blocks(file.path, [&](std::string_view block) {
    splitter.add(block);
    return true;
  }));
  splitter.finish();
}

std::vector<std::string> matching_paths(const std::string& pattern, const std::string& folder) {
  std::string start;
  if (!pattern.starts_with('/') && !pattern.starts_with("~/")) {
    start = folder.ends_with('/') ? folder : folder + "/";
  }
  PathMatcher matcher(pattern);
  matcher.add(literal_pattern(start) + pattern);
  std::vector<std::string> paths = std::move(matcher).sorted();
  std::erase(paths, start);
  if (paths.empty())
    refuse_pattern(pattern, start.empty() ? "matches nothing" : "matches nothing in " + folder);
  for (std::string& path : paths) {
    path.erase(0, start.size());
    if (!utf8::is_valid(path)) {
      refuse_pattern(pattern, fmt::format("the path '{}' is not valid UTF-8; rename it", path));
    }
  }
  return paths;
}

}  // namespace tunemq
