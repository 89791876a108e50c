#include "schemas/import/encoding.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// Bytes 0x80 to 0x9F of Windows-1252. The rest are the first 256 characters of Unicode.
constexpr std::u32string_view kWindowsExtras =
    U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
static_assert(kWindowsExtras.size() == 32);

struct WideEncoding {
  std::size_t width;
  bool big_endian;

  [[nodiscard]] char32_t unit_at(std::string_view bytes, std::size_t start) const {
    char32_t unit = 0;
    for (std::size_t index = 0; index < width; ++index) {
      const char byte = bytes[start + (big_endian ? index : width - 1 - index)];
      unit = (unit << 8U) | static_cast<unsigned char>(byte);
    }
    return unit;
  }
};

/// By the byte order mark, or else by the zeros beside a first character that is ASCII.
std::optional<WideEncoding> wide_encoding(std::string_view bytes) {
  for (const WideEncoding encoding : {WideEncoding{4, false}, {4, true}, {2, false}, {2, true}}) {
    if (bytes.size() < encoding.width) continue;
    const char32_t first = encoding.unit_at(bytes, 0);
    if (first == 0xFEFF || (first > 0 && first < 0x80)) return encoding;
  }
  return std::nullopt;
}

void append_utf8(std::string& text, char32_t point) {
  const unsigned tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr auto kLeads = std::to_array<char32_t>({0x00, 0xC0, 0xE0, 0xF0});
  text += static_cast<char>(kLeads.at(tail) | (point >> (6 * tail)));
  for (unsigned left = tail; left > 0; --left) {
    text += static_cast<char>(0x80U | ((point >> (6 * (left - 1))) & 0x3FU));
  }
}

std::optional<std::string> from_wide(std::string_view bytes, WideEncoding encoding) {
  if (bytes.size() % encoding.width != 0) return std::nullopt;
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += encoding.width) {
    char32_t point = encoding.unit_at(bytes, start);
    if (encoding.width == 2 && point >> 10U == 0xD800 >> 10U && start + 2 < bytes.size()) {
      start += 2;
      const char32_t low = encoding.unit_at(bytes, start);
      if (low >> 10U != 0xDC00 >> 10U) return std::nullopt;
      point = 0x10000 + ((point & 0x3FFU) << 10U) + (low & 0x3FFU);
    }
    if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return std::nullopt;
    append_utf8(text, point);
  }
  return text;
}

std::string from_windows(std::string_view bytes) {
  std::string text;
  for (const char next : bytes) {
    const auto byte = static_cast<unsigned char>(next);
    append_utf8(text, byte >= 0x80 && byte < 0xA0 ? kWindowsExtras[byte - 0x80] : byte);
  }
  return text;
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return std::ranges::count(text.substr(0, offset), '\n');
}

std::size_t valid_prefix(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && grammar::character_size(text.substr(end)) > 0) {
    end += grammar::character_size(text.substr(end));
  }
  return end;
}

std::string with_plain_lines(std::string_view text) {
  // Files that were joined have a mark at the start of each part, and DOS ends a file with ^Z.
  if (text.ends_with('\x1A')) text.remove_suffix(1);
  std::string plain;
  while (!text.empty()) {
    if ((plain.empty() || plain.back() == '\n') && text.starts_with(kByteOrderMark)) {
      text.remove_prefix(kByteOrderMark.size());
      continue;
    }
    std::size_t size = 1;
    for (const std::string_view line_end : {"\r\n"sv, "\r\r\n"sv}) {
      if (text.starts_with(line_end)) size = line_end.size();
    }
    plain += text.front() == '\r' ? '\n' : text.front();
    text.remove_prefix(size);
  }
  return plain;
}

/// Empties the lines that fence text copied from Markdown, which keeps the numbers of the others.
void remove_fence(std::string& text) {
  constexpr std::string_view kFence = "```";
  const std::string_view inner = grammar::trim(text);
  if (!inner.starts_with(kFence) || !inner.ends_with("\n```")) return;
  text.erase(text.rfind(kFence));
  const std::size_t start = text.find(kFence);
  text.erase(start, text.find('\n', start) - start);
}

}  // namespace

Result<std::string> decode_text(std::string_view bytes, const std::string& file_name,
                                std::vector<std::string>& warnings) {
  const auto refuse = [&](const std::string& cause) {
    return invalid(grammar::displayable(file_name) + ": " + cause);
  };
  if (bytes.size() > limits::kSpecBytes) {
    return refuse("the file is larger than " + format_size(limits::kSpecBytes));
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return refuse("this is a workbook, a document or a zip archive; save it as plain text or CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) return refuse("the file is compressed; unpack it with gunzip");

  std::optional<std::string> decoded(bytes);
  if (const auto encoding = wide_encoding(bytes)) decoded = from_wide(bytes, *encoding);
  if (!decoded) return refuse("the file is damaged UTF-16 or UTF-32, or is not text");
  std::string text = with_plain_lines(*decoded);
  remove_fence(text);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    return error_at_line(file_name, line_at(text, zero),
                         "the file has a NUL byte, so it is not text");
  }
  const std::size_t valid = valid_prefix(text);
  if (valid == text.size()) return text;
  warnings.push_back(error_at_line(file_name, line_at(text, valid),
                                   "this is not UTF-8, so the file is read as Windows-1252")
                         .message);
  return from_windows(text);
}

std::string line_location(const std::string& file_name, std::size_t line) {
  return file_name.empty() ? "" : file_name + ":" + std::to_string(line + 1);
}

Failure error_at_line(const std::string& file_name, std::size_t line, const std::string& cause) {
  const std::string place = line_location(file_name, line);
  return invalid(grammar::displayable(place.empty() ? cause : place + ": " + cause));
}

}  // namespace tunemq::formats
