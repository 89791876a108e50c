/// What the trials of a plan share: its code, on which `setup` has run, and its Python function.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/execution/launcher.hpp"
#include "agent/execution/slots.hpp"
#include "agent/execution/watchlist.hpp"
#include "agent/workspace/cache.hpp"

namespace tunemq::agent {

/// A path that is being prepared. It stays in the cache for as long as it is held.
struct Supply {
  std::string path;
  bool ready = false;
  std::optional<TrialError> error;
};

class Supplies {
 public:
  /// Null where the plan needs none.
  struct Needed {
    std::shared_ptr<const Supply> workdir;
    std::shared_ptr<const Supply> payload;
    std::shared_ptr<const Supply> python;
  };

  Supplies(Home& home, Background& background, Slots& slots, const Launcher& launcher,
           std::int64_t cache_bytes);
  ~Supplies();

  /// Starts on whatever is not yet there. Work that nobody holds any more is given up.
  [[nodiscard]] Needed request(const std::shared_ptr<const Job>& job);
  void watch(Watchlist& watchlist) const;
  void advance(Watchlist& watchlist, Seconds now);

 private:
  struct Setup;
  struct Entry;

  std::shared_ptr<const Supply> workdir(const std::shared_ptr<const Job>& job);
  std::shared_ptr<const Supply> payload(const BlobRef& blob);
  std::shared_ptr<const Supply> python(const PythonFunction& function);
  /// The second is true if it is new.
  std::pair<Entry&, bool> find_or_add(const std::string& name);
  void advance(const std::string& name, Entry& entry, Watchlist& watchlist, Seconds now);
  void start_setup(Entry& entry, Seconds now);
  /// True once it has ended.
  static bool follow_setup(Entry& entry, Watchlist& watchlist, Seconds now);

  Home* home_;
  Background* background_;
  Slots* slots_;
  const Launcher* launcher_;
  Cache cache_;
  std::map<std::string, std::unique_ptr<Entry>> entries_;
};

/// Downloads an archive, and unpacks it into `folder`, for the user that trials run as.
Result<> fetch_folder(io::BlobClient& blobs, const BlobRef& blob, const std::string& folder,
                      const Home& home);

}  // namespace tunemq::agent
