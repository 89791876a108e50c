#include "io/net/percent_encoding.hpp"

#include <fmt/format.h>

#include <charconv>

namespace tunemq::io {

std::string percent_encode(std::string_view text, std::string_view also_plain) {
  constexpr std::string_view kUnreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char letter : text) {
    if (kUnreserved.find(letter) != std::string_view::npos ||
        also_plain.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

std::optional<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    if (text.size() < mark + 3) return std::nullopt;
    const char* digits = &text[mark + 1];
    unsigned char byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    decoded.append(text.substr(0, mark)).push_back(static_cast<char>(byte));
    text.remove_prefix(mark + 3);
  }
  return decoded.append(text);
}

}  // namespace tunemq::io
