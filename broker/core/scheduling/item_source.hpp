/// The jobs of a batch of items. The items stay in their blob, and are read a page at a time.
#pragma once

#include <memory>

#include "broker/core/scheduling/set_source.hpp"

namespace tunemq::broker {

/// Gives each item with each set of the finite `grid`, in order. It skips as many equal jobs as it
/// has observed, so a list that grew or was reordered runs only what is new.
[[nodiscard]] std::unique_ptr<SetSource> make_item_source(const Space& grid, const ItemList& items,
                                                          BlobReader read_blob);

}  // namespace tunemq::broker
