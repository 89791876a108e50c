/// Text files as editors and spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::formats {

/// UTF-8 with `\n` for line ends and no byte order mark, from UTF-8, UTF-16 or UTF-32. Anything
/// else is taken for Windows-1252, with a warning. Refuses what is too large, or is not text.
Result<std::string> decode_text(std::string_view bytes, const std::string& file_name,
                                std::vector<std::string>& warnings);

/// `file:line`, for a line that counts from 0. Nothing for text that is in no file.
[[nodiscard]] std::string line_location(const std::string& file_name, std::size_t line);

[[nodiscard]] Failure error_at_line(const std::string& file_name, std::size_t line,
                                    const std::string& cause);

}  // namespace tunemq::formats
