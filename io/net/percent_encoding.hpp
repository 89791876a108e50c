/// The `%XX` escapes of URLs (RFC 3986), for S3 requests, Redis addresses and the gateway.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tunemq::io {

/// Escapes every byte except ASCII letters, digits, `-._~` and the characters in `also_plain`.
[[nodiscard]] std::string percent_encode(std::string_view text, std::string_view also_plain = "");

/// Gives nothing if a `%` is not followed by two hexadecimal digits. A `+` stays a `+`.
[[nodiscard]] std::optional<std::string> percent_decode(std::string_view text);

}  // namespace tunemq::io
