#include <gmock/gmock.h>

#include "broker/blobs/blob_rights.hpp"

namespace tunemq::broker {
namespace {

using Deeds = std::vector<std::string>;

Deeds allowed_to(Role role) {
  BlobRights rights;
  rights.set_owners(BlobOwners{
      {"experiments/own/", "ann"}, {"experiments/other/", "bob"}, {"experiments/old/", ""}});
  const Caller ann{"ann", role};
  Deeds deeds;
  if (rights.check(ann, BlobAction::read_blob, "experiments/other/a")) deeds.emplace_back("blobs");
  if (rights.check(ann, BlobAction::read_log, "experiments/other/a")) deeds.emplace_back("logs");
  for (const std::string experiment : {"own", "other", "old", "new"}) {
    const std::string key = "experiments/" + experiment + "/a";
    if (rights.check(ann, BlobAction::write, key)) deeds.push_back(experiment);
  }
  for (const std::string folder : {"shared", "elsewhere"}) {
    if (rights.check(ann, BlobAction::write, folder + "/a")) deeds.push_back(folder);
  }
  return deeds;
}

TEST(BlobRights, FollowTheRole) {
  EXPECT_EQ(allowed_to(Role::admin),
            (Deeds{"blobs", "logs", "own", "other", "old", "new", "shared", "elsewhere"}));
  EXPECT_EQ(allowed_to(Role::user), (Deeds{"blobs", "logs", "own", "old", "new", "shared"}));
  EXPECT_EQ(allowed_to(Role::agent), (Deeds{"blobs", "own", "other", "old", "new"}));
  EXPECT_EQ(allowed_to(Role::reader), (Deeds{"blobs", "logs"}));
}

TEST(BlobRights, SendAUserToTheLeaderWhileTheOwnersAreUnknown) {
  const Result<> checked =
      BlobRights().check({"ann", Role::user}, BlobAction::write, "experiments/e/a");
  EXPECT_EQ(checked.failure().code, FailureCode::unreachable);
}

}  // namespace
}  // namespace tunemq::broker
