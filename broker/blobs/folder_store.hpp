/// The BlobStore that keeps blobs as files, on a local or a shared disk.
#pragma once

#include "broker/blobs/blob_store.hpp"

namespace tunemq::broker {

/// Keeps each blob as the file `folder/KEY`, and unfinished uploads in `folder/.drafts`.
Result<std::unique_ptr<BlobStore>> open_folder_store(const std::string& folder);

}  // namespace tunemq::broker
