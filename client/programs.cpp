#include "client/programs.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>
#include <utility>

#include "client/python_imports.hpp"
#include "io/files/file_range.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/base/text.hpp"

namespace tunemq {
namespace {

using Path = std::filesystem::path;

/// Of a larger file only the size and the two ends are hashed, since every start waits for it.
constexpr std::int64_t kLargestHashedWhole = std::int64_t{32} << 20U;
constexpr std::int64_t kHashedEnd = std::int64_t{1} << 20U;
constexpr std::int64_t kLargestSource = std::int64_t{4} << 20U;
constexpr std::size_t kMostPrograms = 2000;

enum class Language : std::uint8_t { none, shell, python, other };

Language language_of(const Path& file, std::string_view start) {
  static const RE2 kOther(R"(\.([Rr]|jl|[cm]?[jt]s|rb|p[lm]|lua|m|php|tcl|awk|do|sas))");
  const std::string extension = file.extension();
  const std::string_view shebang = start.starts_with("#!") ? start.substr(0, start.find('\n')) : "";
  const auto runs_with = [&](const char* name) {
    return shebang.find(name) != std::string_view::npos;
  };
  if (extension == ".py" || runs_with("python")) return Language::python;
  if (extension == ".sh" || extension == ".bash" || runs_with("sh")) return Language::shell;
  if (!shebang.empty() || start.starts_with("\177ELF")) return Language::other;
  return RE2::FullMatch(extension, kOther) ? Language::other : Language::none;
}

/// Whether the next word names something that is written.
bool precedes_output(const std::string& word) {
  static const RE2 kOutput(
      R"(\d?>+|tee|-o|--?(out|output|log|save|dest)([-_]?(file|path|to|dir))?)");
  return RE2::FullMatch(word, kOutput);
}

/// The words of a script or of other code that could be paths, and its redirections.
std::vector<std::string> words_in(std::string_view text) {
  static const RE2 kWord(R"((>+|[^\s"'`=;|&()<>,]+))", RE2::Latin1);
  std::vector<std::string> words;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word);) words.push_back(word);
  return words;
}

std::optional<std::string> fingerprint(const Path& path, int file, std::int64_t size) {
  if (size <= kLargestHashedWhole) {
    auto hash = io::sha256_of_file(path);
    return hash ? std::optional(*std::move(hash)) : std::nullopt;
  }
  const auto start = io::read_range(file, 0, kHashedEnd);
  const auto end = io::read_range(file, size - kHashedEnd, kHashedEnd);
  if (!start || !end) return std::nullopt;
  return io::sha256(std::to_string(size) + *start + *end);
}

/// Starts from the spec's own words, and follows what each piece of code imports or names.
class ProgramFinder {
 public:
  ProgramFinder(const Spec& spec, std::optional<TrialPeriod> trials_ran)
      : spec_(spec), workdir_(Path(spec.workdir).lexically_normal()), trials_ran_(trials_ran) {
    module_roots_.push_back(workdir_);
    if (const auto paths = spec.env.find("PYTHONPATH"); paths != spec.env.end()) {
      for (const std::string_view path : split_text(paths->second, ':'))
        module_roots_.push_back(workdir_ / path);
    }
  }

  std::map<std::string, std::string> find() && {
    if (spec_.config) add(spec_.config->path, workdir_ / spec_.config->path, Wanted::any_file);
    add_command();
    if (spec_.script) add_named_in(*spec_.script, workdir_, Wanted::any_file);
    for (; !unread_.empty(); unread_.pop_front()) follow(unread_.front());
    return std::move(hashes_);
  }

 private:
  enum class Wanted : std::uint8_t { any_file, code };

  struct Source {
    Path path;
    Language language = Language::none;
  };

  void add_command() {
    const std::vector<std::string>& words = spec_.command;
    for (std::size_t index = 0; index < words.size(); ++index) {
      const std::string& word = words[index];
      if (index > 0 && precedes_output(words[index - 1])) continue;
      if (index > 0 && words[index - 1] == "-m") add_module(word);
      // A word may also hold paths, as `--data=a.csv` and the text after `sh -c` do.
      if (!add(word, workdir_ / word, Wanted::any_file))
        add_named_in(word, workdir_, Wanted::any_file);
    }
  }

  void add_module(const std::string& module) {
    for (const Path& file : files_of_module(module + ".__main__", module_roots_))
      add_imported(file);
  }

  void add_imported(const Path& file) {
    modules_.insert(file.lexically_normal());
    add_found(file, Wanted::code);
  }

  /// Only files in the working folder or beside the code count, and not those of the system.
  void add_named_in(std::string_view text, const Path& folder, Wanted wanted) {
    static const RE2 kFolderVariable(R"(^(\$\w+|\$?\{[^}]*\})?/)");
    std::string previous;
    for (std::string& word : words_in(text)) {
      const std::string before = std::exchange(previous, word);
      if (before == "-m") add_module(word);
      if (precedes_output(before) ||
          (wanted == Wanted::code && word.find('.') == std::string::npos))
        continue;
      if (word.starts_with(workdir_.string() + "/")) word.erase(0, workdir_.string().size());
      RE2::Replace(&word, kFolderVariable, "");
      if (word.starts_with('/')) continue;
      const Wanted here = before == "source" || before == "." ? Wanted::any_file : wanted;
      if (!add_found(workdir_ / word, here) && folder != workdir_) add_found(folder / word, here);
    }
  }

  bool add_found(const Path& path, Wanted wanted) {
    const Path normal = path.lexically_normal();
    return add(normal.lexically_proximate(workdir_), normal, wanted);
  }

  /// Returns whether there is such a file.
  bool add(const std::string& name, const Path& path, Wanted wanted) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    if (hashes_.size() == kMostPrograms || !seen_.insert(path.lexically_normal()).second)
      return true;
    const io::Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    const auto start = io::read_range(file.get(), 0, 256);
    if (!start) return true;
    const Language language = language_of(path, *start);
    if (language == Language::none &&
        (wanted == Wanted::code || is_written_by_trials(name, status))) {
      seen_.erase(path.lexically_normal());
      return true;
    }
    if (const auto hash = fingerprint(path, file.get(), status.st_size)) hashes_[name] = *hash;
    if (language != Language::none && status.st_size <= kLargestSource &&
        !start->starts_with("\177ELF")) {
      unread_.push_back({path.lexically_normal(), language});
    }
    return true;
  }

  [[nodiscard]] bool is_written_by_trials(const std::string& name,
                                          const struct stat& status) const {
    if (spec_.config && name == spec_.config->path) return false;
    if (spec_.metrics_file && ::fnmatch(spec_.metrics_file->c_str(), name.c_str(), 0) == 0)
      return true;
    const Seconds written = std::chrono::seconds(status.st_mtim.tv_sec) +
                            std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    return trials_ran_ && trials_ran_->start <= written && written <= trials_ran_->end;
  }

  void follow(const Source& source) {
    const auto text = io::read_file(source.path);
    if (!text) return;
    const Path folder = source.path.parent_path();
    if (source.language != Language::python) {
      add_named_in(*text, folder,
                   source.language == Language::shell ? Wanted::any_file : Wanted::code);
      return;
    }
    // Python looks for modules beside a script, but not beside a module.
    if (!modules_.contains(source.path)) module_roots_.push_back(folder);
    for (const Path& file : imported_files(*text, folder, module_roots_)) add_imported(file);
  }

  const Spec& spec_;
  Path workdir_;
  std::optional<TrialPeriod> trials_ran_;
  std::vector<Path> module_roots_;
  std::set<Path> modules_;
  std::set<Path> seen_;
  std::deque<Source> unread_;
  std::map<std::string, std::string> hashes_;
};

}  // namespace

std::map<std::string, std::string> hash_programs(const Spec& spec,
                                                 std::optional<TrialPeriod> trials_ran) {
  return ProgramFinder(spec, trials_ran).find();
}

}  // namespace tunemq
