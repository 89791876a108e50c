/// Fetches what the experiments under a spec's `after` have made, for $TUNEMQ_INPUTS:
///
///     NAME/params.json, and the artifacts       of a search's best trial
///     NAME/N/params.json, and the artifacts     of each completed job N of a batch
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "io/blobs/blob_client.hpp"
#include "io/net/socket.hpp"
#include "schemas/messages/queries.hpp"

namespace tunemq::agent {

/// Its calls block, so an agent makes them on a background thread.
class InputDownload {
 public:
  /// The files go to `folder`/NAME.
  InputDownload(Input input, const std::string& folder, std::vector<std::string> brokers,
                io::ClientAccess access);

  /// After the failure `unreachable`, another call goes on where this one stopped.
  Result<> run(io::BlobClient& blobs, const std::atomic<bool>& cancelled);

 private:
  Result<> fetch_pages(io::BlobClient& blobs, const std::atomic<bool>& cancelled);
  Result<request::GetInputFiles::Reply> ask_for_page(io::Connection& connection,
                                                     const std::atomic<bool>& cancelled) const;
  Result<> fetch_trial(io::BlobClient& blobs, const request::InputFiles& files) const;

  Input input_;
  std::string folder_;
  std::vector<std::string> brokers_;
  io::ClientAccess access_;
  std::size_t broker_ = 0;           ///< The one to ask, which changes whenever it does not answer.
  std::optional<TrialNumber> next_;  ///< The first trial that is not yet fetched.
};

/// Makes `folder`, with hard links to all that is in each of `parts`. Unlike symbolic links, these
/// look like plain folders to `find` and `cp`.
Result<> join_inputs(const std::vector<std::string>& parts, const std::string& folder);

}  // namespace tunemq::agent
