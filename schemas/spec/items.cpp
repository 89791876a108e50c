#include "schemas/spec/items.hpp"

#include <utility>

#include "schemas/base/limits.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq {
namespace {

constexpr std::size_t kItemPageBytes = std::size_t{64} << 10U;
/// How MessagePack starts the map `{"items": [...]}`, up to the four bytes of the list's length.
constexpr std::string_view kItemPageStart = "\x81\xa5items\xdd";

struct ItemPage {
  std::vector<Item> items;

  static void fields(auto& self, auto& field) { field("items", self.items); }
};

std::string big_endian(std::size_t number) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

}  // namespace

std::vector<std::string> item_names(const Spec& spec) {
  std::vector<std::string> names = spec.columns;
  for (const ItemSource& source : spec.each) names.push_back(source.name);
  for (const ItemSource& source : spec.glob) names.push_back(source.name);
  return names;
}

std::string ItemWriter::add(const Item& item) {
  items_ += encode(item);
  ++count_;
  return items_.size() < kItemPageBytes ? std::string() : finish();
}

std::string ItemWriter::finish() {
  if (count_ == 0) return {};
  std::string page(kItemPageStart);
  page += big_endian(std::exchange(count_, 0));
  page += std::exchange(items_, {});
  return big_endian(page.size()) + page;
}

Result<std::size_t> read_item_page_size(std::string_view header) {
  std::size_t size = 0;
  for (const char byte : header) size = (size << 8U) | static_cast<unsigned char>(byte);
  if (header.size() != kItemPageHeaderBytes || size > limits::kMessageBytes) {
    return invalid("the list of items is damaged");
  }
  return size;
}

Result<std::vector<Item>> read_item_page(std::string page) {
  auto read = decode<ItemPage>(Document::parse(std::move(page)));
  if (!read) return invalid("the list of items is damaged: " + read.failure().message);
  return std::move(read->items);
}

}  // namespace tunemq
