#include "broker/redis/compression.hpp"

#include <zstd.h>

#include <memory>

#include "schemas/codec/json.hpp"
#include "schemas/codec/msgpack.hpp"

namespace tunemq::broker {
namespace {

constexpr int kCompressionLevel = 3;
/// Far above what is ever stored, so that a damaged size cannot exhaust the memory.
constexpr std::size_t kMaxFrameContent = std::size_t{256} << 20U;

/// The dictionary is these typical events as MessagePack. Never change them; see the header.
constexpr std::string_view kTypicalEvents = R"json([
{"seq": 1000, "type": "checkpoint_stored", "time": 1800000000.0, "trial": 1000, "rank": 0, "step": 1,
 "blob": {"key": "experiments/checkpoint-1", "size": 1000, "sha256": ""}},
{"seq": 1000, "type": "checkpoints_released", "time": 1800000000.0, "trial": 1000, "keep": []},
{"seq": 1000, "type": "trial_judged", "time": 1800000000.0, "trial": 1000, "verdict": "stop"},
{"seq": 1000, "type": "best_changed", "time": 1800000000.0, "trial": 1000, "score": 0.5},
{"state": "pruned", "ending": "stopped", "error": {"kind": "exit", "message": "exit status 1"},
 "artifacts": {"key": "experiments/artifacts", "size": 1000, "sha256": ""}},
{"seq": 1000, "type": "trial_reported", "time": 1800000000.0, "trial": 1000, "step": 1,
 "metrics": {"loss": 0.5, "val_loss": 0.5, "accuracy": 0.5}, "numbered": true, "done": false},
{"seq": 1000, "type": "trial_created", "time": 1800000000.0, "trial": 1000, "params": {"x": 1},
 "seed": 1000000000},
{"seq": 1000, "type": "attempt_placed", "time": 1800000000.0, "trial": 1000,
 "workers": [{"worker": "0123456789abcde", "agent_id": "0123456789abcde", "agent": "",
              "version": "0.3.0"}],
 "demand": {"cpus": 1, "gpus": 0, "xpus": 0, "memory": 0, "custom": {}},
 "pauses": false, "queued": true},
{"seq": 1000, "type": "trial_started", "time": 1800000000.0, "trial": 1000, "rank": 0,
 "placement": {"cores": [0], "gpus": [], "xpus": []}},
{"seq": 1000, "type": "worker_ended", "time": 1800000000.0, "trial": 1000, "rank": 0,
 "ending": "exited", "seen_names": [], "log_tail": "", "seconds": 0.002, "cpu_seconds": 0.001,
 "peak_memory": 2097152, "exit_status": 0, "log_bytes": 0},
{"seq": 1000, "type": "attempt_ended", "time": 1800000000.0, "trial": 1000, "ending": "exited"},
{"seq": 1000, "type": "trial_finished", "time": 1800000000.0, "trial": 1000,
 "record": {"trial": 1000, "state": "completed", "params": {"x": 1}, "score": null, "metrics": {},
            "step": null, "attempts": 1, "agent": "", "seconds": 0.002, "error": null,
            "seed": 1000000000, "cpu_seconds": 0.001, "peak_memory": 2097152, "revision": 1,
            "started": 1800000000.0, "ended": 1800000000.0, "exit_status": 0},
 "suspended": false}
])json";

using Compressor = std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)>;
using Decompressor = std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)>;

std::size_t zstd_checked(std::size_t outcome) {
  ensure(ZSTD_isError(outcome) == 0, ZSTD_getErrorName(outcome));
  return outcome;
}

Compressor make_compressor() {
  Compressor context{ZSTD_createCCtx(), ZSTD_freeCCtx};
  const std::string& dictionary = compression_dictionary();
  zstd_checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel));
  zstd_checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1));
  zstd_checked(ZSTD_CCtx_loadDictionary(context.get(), dictionary.data(), dictionary.size()));
  return context;
}

Decompressor make_decompressor() {
  Decompressor context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  const std::string& dictionary = compression_dictionary();
  zstd_checked(ZSTD_DCtx_loadDictionary(context.get(), dictionary.data(), dictionary.size()));
  return context;
}

}  // namespace

std::string compress(std::string_view bytes) {
  thread_local const Compressor kContext = make_compressor();
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(zstd_checked(
      ZSTD_compress2(kContext.get(), frame.data(), frame.size(), bytes.data(), bytes.size())));
  return frame;
}

std::optional<std::string> decompress(std::string_view frame) {
  thread_local const Decompressor kContext = make_decompressor();
  // The values that mean "unknown" and "error" are larger than the limit too.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (!is_compressed(frame) || size > kMaxFrameContent) return std::nullopt;
  std::string bytes(size, '\0');
  const std::size_t outcome =
      ZSTD_decompressDCtx(kContext.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  return outcome == size ? std::optional(std::move(bytes)) : std::nullopt;
}

bool is_compressed(std::string_view bytes) { return bytes.starts_with("\x28\xb5\x2f\xfd"); }

const std::string& compression_dictionary() {
  static const std::string kDictionary = pack(*parse_json(kTypicalEvents));
  return kDictionary;
}

}  // namespace tunemq::broker
