/// Implements Client: submitting a spec, listing experiments and agents, and the results feed.
/// Importing is in export.cpp.

#include "tunemq/client.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "client/paged_stream.hpp"
#include "client/session.hpp"
#include "client/spec_file.hpp"
#include "io/files/archive.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq {
namespace {

/// Larger files are assumed to be data and are not hashed, which would slow every start.
constexpr std::int64_t kLargestProgram = std::int64_t{32} << 20;

/// Hashes the files that the command names, so that the broker can warn when one has changed.
std::map<std::string, std::string> hash_programs(const Spec& spec) {
  std::map<std::string, std::string> hashes;
  for (const std::string& word : spec.command) {
    const std::string path = word.starts_with('/') ? word : spec.workdir + "/" + word;
    struct stat file{};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    if (file.st_size > kLargestProgram) continue;
    if (const auto hash = io::sha256_of_file(path)) hashes[word] = *hash;
  }
  return hashes;
}

BlobRef ship_snapshot(Session& session, const std::string& workdir) {
  session.call(request::Hello{});  // Packing takes time, so find a wrong address or key first.
  const auto scratch = value_or_throw(io::TemporaryFolder::make());
  const std::string archive = scratch.path() + "/snapshot";
  value_or_throw(io::pack_snapshot(workdir, archive));
  return value_or_throw(session.blobs().upload_shared(archive));
}

/// Tells the codec how to read a FeedRecord from its JSON.
struct FeedEntry {
  FeedRecord record;

  static void fields(auto& self, auto& field) {
    field("id", self.record.cursor.after);
    field("type", self.record.type);
    field("experiment", self.record.experiment);
    field("trial", self.record.trial);
  }
};

/// Removes the metrics that are null, which is how JSON writes a number that is not finite.
void drop_null_metrics(Value& entry) {
  Value* place = &entry;
  for (const char* key : {"trial", "metrics"}) {
    Map* map = place->get_if<Map>();
    place = map != nullptr ? map->find(key) : nullptr;
    if (place == nullptr) return;
  }
  Map* metrics = place->get_if<Map>();
  if (metrics == nullptr) return;
  for (const auto& [name, value] : Map{*metrics}) {
    if (value.is_null()) metrics->erase(name);
  }
}

/// Records the broker's store in the cursor. Throws if the cursor came from another store.
void check_store(Session& session, FeedCursor& cursor, RequestKind kind) {
  std::string store = session.call(request::Hello{}, kind).store;
  if (!cursor.store.empty() && cursor.store != store) {
    throw NotFoundError("the broker's store was wiped or replaced; read its feed from the start");
  }
  cursor.store = std::move(store);
}

/// Moves `cursor` past the records that it returns.
std::vector<FeedRecord> read_feed(Session& session, FeedCursor& cursor, Seconds wait,
                                  RequestKind kind) {
  request::ReadResults::Reply page;
  try {
    page = session.call(request::ReadResults{cursor.after, wait}, kind);
  } catch (const Error& error) {
    // A new store refuses a cursor that is past its end, without knowing that it came from another
    // store. If that is the cause, check_store throws a clearer error.
    if (error.code() != FailureCode::unreachable) check_store(session, cursor, kind);
    throw;
  }
  // The store is checked after the read, so that one wiped before the read is always noticed.
  check_store(session, cursor, kind);

  std::vector<FeedRecord> records;
  for (std::string& json : page.records) {
    Value entry = value_or_throw(parse_json(json));
    drop_null_metrics(entry);
    FeedRecord record = value_or_throw(from_value<FeedEntry>(entry)).record;
    record.cursor.store = cursor.store;
    record.missed = record.cursor.after - cursor.after - 1;
    record.json = std::move(json);
    cursor = record.cursor;
    records.push_back(std::move(record));
  }
  return records;
}

Spec with_absolute_workdir(Spec spec) {
  spec.workdir = io::absolute_path(spec.workdir.empty() ? "." : spec.workdir);
  return spec;
}

}  // namespace

Spec load_spec(const std::string& file, const std::string& encoding) {
  return value_or_throw(read_spec_file(file, encoding));
}

Spec make_spec(const Map& keys) { return with_absolute_workdir(value_or_throw(parse_spec(keys))); }

Client::Client(const std::string& brokers, ClientOptions options)
    : session_(std::make_shared<Session>(brokers, std::move(options))) {}

Experiment Client::submit(const Spec& spec, const SubmitOptions& options) const {
  const Spec placed = with_absolute_workdir(spec);
  request::Submit request{.key = io::random_id(),
                          .spec = write_spec(placed),
                          .programs = hash_programs(placed),
                          .fresh = options.fresh,
                          .failed = options.failed,
                          .unfinished = options.unfinished};
  if (placed.ship && placed.runs_on_agents()) {
    request.snapshot = ship_snapshot(*session_, placed.workdir);
  }
  auto reply = session_->call(request);
  Experiment experiment{session_, reply.status};
  experiment.resumed_ = reply.resumed;
  experiment.notes_ = std::move(reply.notes);
  return experiment;
}

Experiment Client::experiment(const std::string& name) const {
  return {session_, session_->call(request::GetStatus{name})};
}

std::vector<ExperimentStatus> Client::experiments() const {
  return session_->call(request::ListExperiments{}).experiments;
}

std::vector<AgentRecord> Client::agents() const {
  std::vector<AgentRecord> agents = session_->call(request::ListAgents{}).agents;
  for (AgentRecord& agent : agents) {
    // Only agents of the first release do not state their version.
    if (!agent.inventory.version) agent.inventory.version = "0.1.0";
  }
  return agents;
}

void Client::drain(const std::string& agent) const { session_->call(request::Drain{agent}); }

Stream<FeedRecord> Client::results(FeedCursor from) const {
  return paged_stream<FeedRecord>([session = session_, cursor = std::move(from)]() mutable {
    while (true) {
      auto page = read_feed(*session, cursor, kLongestPoll, RequestKind::stream);
      if (!page.empty()) return page;
    }
  });
}

std::vector<FeedRecord> Client::read_results(const FeedCursor& from, Seconds wait) const {
  FeedCursor cursor = from;
  return read_feed(*session_, cursor, std::min(wait, kLongestPoll), RequestKind::call);
}

request::Hello::Reply Client::hello() const { return session_->call(request::Hello{}); }

request::GetLatencies::Reply Client::latencies() const {
  return session_->call(request::GetLatencies{});
}

}  // namespace tunemq
