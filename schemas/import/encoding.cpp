#include "schemas/import/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "schemas/base/text.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

constexpr const char* kFallbackEncoding = "Windows-1252";

/// The line on which `text` ends, counted from 0.
std::size_t last_line_of(std::string_view text) { return std::ranges::count(text, '\n'); }

bool has_multibyte_character(std::string_view bytes) {
  while (!bytes.empty()) {
    if (utf8::take_character(bytes).bytes.size() > 1) return true;
  }
  return false;
}

/// The encoding that docs/spec.md promises for a file whose encoding is not given.
std::string default_encoding(std::string_view bytes) {
  // How a file starts in each encoding, from section 5.2 of YAML 1.2.
  for (const auto& [start, name] : {std::pair{R"(^(\xFF\xFE|[^\0]\0)\0\0)", "UTF-32LE"},
                                    {R"(^\0\0(\xFE\xFF|\0.))", "UTF-32BE"},
                                    {R"(^(\xFF\xFE|[^\0]\0))", "UTF-16LE"},
                                    {R"(^(\xFE\xFF|\0[^\0]))", "UTF-16BE"}}) {
    if (RE2::PartialMatch({bytes.data(), bytes.size()}, RE2(start, RE2::Latin1))) return name;
  }
  // A file with any valid multibyte character is taken for UTF-8, even if it has a stray byte. The
  // fallback would garble those characters.
  return utf8::is_valid(bytes) || has_multibyte_character(bytes) ? "UTF-8" : kFallbackEncoding;
}

Result<std::string> convert_to_utf8(const InputFile& file, const std::string& encoding) {
  // Python writes `latin-1` for what iconv knows as `latin1`.
  const std::string name = grammar::lowercase(encoding) == "latin-1" ? "latin1" : encoding;
  iconv_t converter = iconv_open("UTF-8", name.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return error_in_file(file.name, fmt::format("this system has no encoding {}; `iconv -l` lists "
                                                "the names that --encoding takes",
                                                grammar::show(encoding)));
  }
  std::string input(file.bytes);
  char* unread = input.data();
  std::size_t unread_size = input.size();
  std::string text;
  std::array<char, 4096> buffer{};
  for (bool more = true; more;) {
    char* end = buffer.data();
    std::size_t room = buffer.size();
    more = iconv(converter, &unread, &unread_size, &end, &room) == SIZE_MAX && errno == E2BIG;
    // Some encodings hold the last letter back, in case an accent follows it.
    if (!more && unread_size == 0) iconv(converter, nullptr, nullptr, &end, &room);
    text.append(buffer.data(), end);
  }
  iconv_close(converter);
  const std::size_t valid = utf8::valid_prefix_size(text);
  if (unread_size == 0 && valid == text.size()) return text;
  return error_at_line(file.name, last_line_of(text.substr(0, valid)),
                       fmt::format("this line is not valid {}; mend it, or name the file's "
                                   "encoding with --encoding",
                                   encoding));
}

void normalize_lines(std::string& text) {
  RE2::GlobalReplace(&text, "\r\r\n|\r\n|\r", "\n");
  // Files that were joined have a byte order mark before each part, and DOS ends a file with ^Z.
  RE2::GlobalReplace(&text, R"((?m)^\x{FEFF}+|\x1A\z)", "");
}

/// Blanks the ``` lines around text that was copied from Markdown. Line numbers do not change.
void remove_markdown_fence(std::string& text) {
  constexpr std::string_view kFence = "```";
  const std::string_view inner = grammar::trim(text);
  if (!inner.starts_with(kFence) || !inner.ends_with("\n```")) return;
  text.erase(text.rfind(kFence));
  const std::size_t start = text.find(kFence);
  text.erase(start, text.find('\n', start) - start);
}

}  // namespace

Result<std::string> decode_text(const InputFile& file, std::vector<std::string>& warnings,
                                std::size_t max_bytes) {
  if (file.bytes.size() > max_bytes) {
    return error_in_file(
        file.name, "the file is larger than " + format_size(static_cast<std::int64_t>(max_bytes)));
  }
  const std::string encoding = file.encoding.empty() ? default_encoding(file.bytes) : file.encoding;
  auto text = convert_to_utf8(file, encoding);
  // A binary file may fail to decode, so its raw bytes are checked for NUL. That is skipped for
  // other encodings, such as UTF-16, in which text has NUL bytes too.
  const bool is_wide = encoding != "UTF-8" && encoding != kFallbackEncoding;
  if (!text && is_wide) return text;
  const std::string_view content = text ? std::string_view(*text) : file.bytes;
  if (const std::size_t zero = content.find('\0'); zero != std::string_view::npos) {
    return error_at_line(file.name, last_line_of(content.substr(0, zero)),
                         "the file has a NUL byte, so it is not text; save a workbook as CSV, and "
                         "unpack a zip or gzip file");
  }
  if (!text) return text;
  if (file.encoding.empty() && encoding == kFallbackEncoding) {
    const std::string_view valid = file.bytes.substr(0, utf8::valid_prefix_size(file.bytes));
    warnings.push_back(error_at_line(file.name, last_line_of(valid),
                                     "this is not UTF-8, so the file is read as Windows-1252; if "
                                     "that is wrong, name its encoding with --encoding")
                           .message);
  }
  normalize_lines(*text);
  remove_markdown_fence(*text);
  return text;
}

std::string line_location(const std::string& file_name, std::size_t line) {
  return file_name.empty() ? "" : fmt::format("{}:{}", file_name, line + 1);
}

Failure error_at_line(const std::string& file_name, std::size_t line, std::string_view cause) {
  return error_in_file(line_location(file_name, line), cause);
}

Failure error_in_file(const std::string& file_name, std::string_view cause) {
  return invalid(grammar::displayable(file_name.empty() ? std::string(cause)
                                                        : fmt::format("{}: {}", file_name, cause)));
}

}  // namespace tunemq::formats
