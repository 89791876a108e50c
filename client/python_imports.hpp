/// Finds the files that a Python program imports, without running it.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace tunemq {

/// The files in `roots` that importing the module runs: itself, and each package above it.
[[nodiscard]] std::vector<std::filesystem::path> files_of_module(
    std::string_view module, const std::vector<std::filesystem::path>& roots);

/// The same for each import statement in `source`, which is the text of a file in `folder`.
[[nodiscard]] std::vector<std::filesystem::path> imported_files(
    std::string_view source, const std::filesystem::path& folder,
    const std::vector<std::filesystem::path>& roots);

}  // namespace tunemq
