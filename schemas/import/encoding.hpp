/// Turns the bytes of a spec or of a list of points into UTF-8 text, and formats the errors that
/// point at a line of such a file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/limits.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::formats {

/// The content of a file that describes an experiment. It refers to bytes that outlive it.
struct InputFile {
  std::string_view bytes;
  std::string name;
  std::string encoding;  ///< A name that iconv knows. If empty, see decode_text.
};

/// Returns UTF-8 with `\n` for line ends and no byte order mark. Unless the encoding is given, the
/// file is UTF-8, UTF-16 or UTF-32, or else is read as Windows-1252, with a warning.
Result<std::string> decode_text(const InputFile& file, std::vector<std::string>& warnings,
                                std::size_t max_bytes = limits::kSpecBytes);

/// `file:line`, for a line that counts from 0. It is empty for text that came from no file.
[[nodiscard]] std::string line_location(const std::string& file_name, std::size_t line);

/// `file:line: cause`, safe to print.
[[nodiscard]] Failure error_at_line(const std::string& file_name, std::size_t line,
                                    std::string_view cause);

/// `file: cause`, safe to print.
[[nodiscard]] Failure error_in_file(const std::string& file_name, std::string_view cause);

}  // namespace tunemq::formats
