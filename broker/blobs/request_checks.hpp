/// Checks the requests of the blob socket, and says which keys each one touches.
#pragma once

#include <string_view>
#include <vector>

#include "broker/blobs/blob_rights.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {

struct BlobUse {
  BlobAction action = BlobAction::write;
  std::vector<std::string_view> keys;  ///< They point into the request.
};

// Each refuses a request with a bad key, or with a number or a size that is out of bounds.

Result<BlobUse> check_request(const blob_request::Put& put);
Result<BlobUse> check_request(const blob_request::Find& find);
Result<BlobUse> check_request(const blob_request::Get& get);
Result<BlobUse> check_request(const blob_request::WriteLog& write);
Result<BlobUse> check_request(const blob_request::ReadLog& read);
Result<BlobUse> check_request(const blob_request::GetMany& get);
Result<BlobUse> check_request(const blob_request::ReadLogs& read);
Result<BlobUse> check_request(const blob_request::PutMany& put);

}  // namespace tunemq::broker
