/// The files of gateway/web/, and D3, built into the program.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace tunemq::gateway {

struct Asset {
  std::string_view name;
  std::string_view content;
};

[[nodiscard]] std::span<const Asset> assets();

[[nodiscard]] inline const Asset* find_asset(std::string_view name) {
  const auto found = std::ranges::find(assets(), name, &Asset::name);
  return found == assets().end() ? nullptr : &*found;
}

}  // namespace tunemq::gateway
