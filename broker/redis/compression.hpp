/// How events, summaries and audit records are stored since format 3: each is one zstd frame with a
/// checksum. Most commits are too small to compress by themselves, so there is a fixed dictionary.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tunemq::broker {

[[nodiscard]] std::string compress(std::string_view bytes);
/// Gives nothing if the frame is damaged.
[[nodiscard]] std::optional<std::string> decompress(std::string_view frame);
/// Whether it starts as a frame does, which no MessagePack map does.
[[nodiscard]] bool is_compressed(std::string_view bytes);

/// It is a part of the format: with any other bytes here, no stored frame can be read.
[[nodiscard]] const std::string& compression_dictionary();

}  // namespace tunemq::broker
