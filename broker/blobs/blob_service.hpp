/// The broker's blob socket, over which agents and clients send and fetch files and logs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/blobs/blob_rights.hpp"
#include "io/net/keys.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"

namespace tunemq::broker {

/// Serves blobs and logs on its own socket and threads, so that no transfer delays a verdict.
/// Every method may be called from any thread, and only `read` waits for the store.
class BlobService {
 public:
  struct Options {
    std::string store;                   ///< A folder, or `s3://bucket/prefix`.
    std::vector<std::string> addresses;  ///< `tcp://` or `ipc://`; a port may be `*`.
    io::ServerAccess access;
    Seconds upload_timeout = std::chrono::minutes{10};  ///< For the next chunk to arrive.
  };

  static Result<BlobService> start(const Options& options);
  BlobService(BlobService&& other) noexcept;
  BlobService& operator=(BlobService&& other) noexcept;
  /// Finishes the removals that were asked for, and drops unfinished uploads.
  ~BlobService();

  /// The addresses that were bound, in the order given. Each has its real port, and the host `*`
  /// if it listens on every interface.
  [[nodiscard]] const std::vector<std::string>& addresses() const;

  /// Reads `size` bytes of a blob, or fewer at its end. An absent blob is `not_found`.
  [[nodiscard]] Result<std::string> read(const std::string& key, std::int64_t offset,
                                         std::int64_t size) const;

  /// Removes a blob or a log. An absent one is no failure, and any other failure is logged.
  void remove(std::string key);
  /// Removes all blobs and logs of an experiment that lives on. `prefix` is `experiments/ID/`.
  void remove_files(const std::string& prefix);
  /// Does the same for one that was deleted, and stores nothing more that its trials send.
  void remove_experiment(const std::string& prefix);
  /// Says which experiments exist and whose they are, or that this broker no longer knows.
  void set_experiments(std::optional<BlobOwners> owners);
  /// Removes the blobs under `shared/` that are not `referenced`. It spares those that were stored
  /// or asked for in the last hour, whose experiments may be about to be submitted.
  void sweep_shared(std::set<std::string> referenced);

 private:
  class Server;
  explicit BlobService(std::unique_ptr<Server> server);
  std::unique_ptr<Server> server_;
};

}  // namespace tunemq::broker
