/// The items of a batch, as one blob: pages of items, each page a MessagePack map behind its size
/// in four bytes, most significant first. The broker reads it a page at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/messages/trial_records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

/// The values that one job gets from `each`, `glob` and the columns of `--points`. The broker
/// crosses each item with the grid of the spec's `params`.
struct Item {
  Params params;
  std::optional<Spelled> spelled;

  static void fields(auto& self, auto& field) {
    field("params", self.params);
    field("spelled", self.spelled);
  }
};

/// The names that items give values to: those of `columns`, of `each` and of `glob`, in that order.
[[nodiscard]] std::vector<std::string> item_names(const Spec& spec);

inline constexpr std::size_t kItemPageHeaderBytes = 4;

/// Collects items into pages.
class ItemWriter {
 public:
  /// Gives the bytes of a page once one is full, and otherwise none.
  [[nodiscard]] std::string add(const Item& item);
  /// Gives the bytes of the last page.
  [[nodiscard]] std::string finish();

 private:
  std::string items_;
  std::uint32_t count_ = 0;
};

/// The size of the page that follows this header. It fails if no page can be that large.
Result<std::size_t> read_item_page_size(std::string_view header);
Result<std::vector<Item>> read_item_page(std::string page);

}  // namespace tunemq
