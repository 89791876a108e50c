#include "broker/blobs/blob_rights.hpp"

#include <fmt/format.h>

#include "broker/blobs/blob_store.hpp"
#include "schemas/base/enums.hpp"
#include "schemas/messages/blob_messages.hpp"

namespace tunemq::broker {
namespace {

Result<> allow_if(bool allowed, const Caller& caller, std::string_view limit) {
  if (allowed) return {};
  return Failure{FailureCode::denied, fmt::format("the key '{}' has the role {}, which {}",
                                                  caller.name, name_of(caller.role), limit)};
}

}  // namespace

void BlobRights::set_owners(std::optional<BlobOwners> owners) {
  const std::scoped_lock lock{mutex_};
  owners_ = std::move(owners);
}

Result<> BlobRights::check(const Caller& caller, BlobAction action, std::string_view key) const {
  const bool writes = action == BlobAction::write;
  switch (caller.role) {
    case Role::admin:
      break;
    case Role::user:
      return writes ? check_user_may_write(caller, key) : Result<>();
    case Role::agent:
      return allow_if(writes ? !experiment_prefix(key).empty() : action == BlobAction::read_blob,
                      caller, "may only fetch what trials need and store what they make");
    case Role::reader:
      return allow_if(!writes, caller, "may only read");
  }
  return {};
}

Result<> BlobRights::check_user_may_write(const Caller& user, std::string_view key) const {
  // The key of a shared blob is its hash, so nobody can put other content there.
  if (key.starts_with(blob_request::kSharedPrefix)) return {};
  const std::string_view experiment = experiment_prefix(key);
  if (experiment.empty()) return allow_if(false, user, fmt::format("may not write {}", key));

  const std::scoped_lock lock{mutex_};
  if (!owners_) return Failure{FailureCode::unreachable, "this broker does not lead"};
  // An import stores the files of an experiment before it creates it.
  const auto entry = owners_->find(experiment);
  if (entry == owners_->end()) return {};
  const std::string& owner = entry->second;
  return allow_if(owner.empty() || owner == user.name, user,
                  fmt::format("may not write to an experiment of '{}'", owner));
}

}  // namespace tunemq::broker
