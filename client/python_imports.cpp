#include "client/python_imports.hpp"

#include <re2/re2.h>

#include <string>

#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq {
namespace {

/// `a` and `b.c` for `a as x, b.c`, with or without brackets and comments.
std::vector<std::string> imported_names(std::string list) {
  static const RE2 kNoise(R"(#.*|[()\\\r\n\t])");
  RE2::GlobalReplace(&list, kNoise, " ");
  std::vector<std::string> names;
  for (const std::string_view part : split_text(list, ',')) {
    const std::string_view name = grammar::trim(part);
    if (!name.empty()) names.emplace_back(name.substr(0, name.find(' ')));
  }
  return names;
}

}  // namespace

std::vector<std::filesystem::path> files_of_module(
    std::string_view module, const std::vector<std::filesystem::path>& roots) {
  std::vector<std::filesystem::path> files;
  for (std::filesystem::path place : roots) {
    for (const std::string_view name : split_text(module, '.')) {
      place /= name;
      for (const auto& file : {place / "__init__.py", std::filesystem::path(place) += ".py"}) {
        std::error_code absent;
        if (std::filesystem::is_regular_file(file, absent)) files.push_back(file);
      }
    }
  }
  return files;
}

std::vector<std::filesystem::path> imported_files(std::string_view source,
                                                  const std::filesystem::path& folder,
                                                  const std::vector<std::filesystem::path>& roots) {
  // The groups are the dots and the module after `from`, and the names after `import`.
  static const RE2 kStatement(
      R"((?m)(?:^|[;:]|\xEF\xBB\xBF)[ \t]*(?:from[ \t]+(\.*)[ \t]*([^\s]*)[ \t]+)?import\b[ \t]*)"
      R"((\((?:#.*|[^)])*\)|(?:\\\r?\n|[^\n;#])*))",
      RE2::Latin1);
  std::vector<std::filesystem::path> files;
  re2::StringPiece rest(source.data(), source.size());
  std::string dots;
  std::string parent;
  std::string list;
  while (RE2::FindAndConsume(&rest, kStatement, &dots, &parent, &list)) {
    std::filesystem::path package = folder;
    for (std::size_t level = 1; level < dots.size(); ++level) package = package.parent_path();
    // A name after `from a import` may be a module in `a`, so both are looked for.
    const std::string prefix = parent.empty() ? "" : parent + ".";
    for (const std::string& name : imported_names(list)) {
      const auto found =
          files_of_module(prefix + name, dots.empty() ? roots : std::vector{package});
      files.insert(files.end(), found.begin(), found.end());
    }
  }
  return files;
}

}  // namespace tunemq
