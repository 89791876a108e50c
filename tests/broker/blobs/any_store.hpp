/// A fixture for tests that run on a folder, and on S3 where TUNEMQ_TEST_BUCKET names a bucket.
#pragma once

#include <gtest/gtest.h>

#include "broker/blobs/blob_store.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "io/process/process.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::broker {

inline std::vector<std::string> kinds_of_store() {
  if (io::environment_variable("TUNEMQ_TEST_BUCKET")) return {"folder", "s3"};
  return {"folder"};
}

class AnyStore : public testing::TestWithParam<std::string> {
 protected:
  io::TemporaryFolder folder = must(io::TemporaryFolder::make());
  std::string location =
      GetParam() == "s3"
          ? "s3://" + *io::environment_variable("TUNEMQ_TEST_BUCKET") + "/" + io::random_id()
          : folder.path();
  std::unique_ptr<BlobStore> store = must(open_blob_store(location));
};

}  // namespace tunemq::broker
