/// Runs the samplers and the analyses of all experiments, in the broker's thread or in others.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "broker/core/decisions/analysis.hpp"
#include "broker/core/scheduling/set_source.hpp"
#include "io/files/fd.hpp"

namespace tunemq::broker {

/// Keeps one sampler for each experiment, and answers requests to it in order.
class SamplerPool {
 public:
  using Answer = std::variant<Samples, AnalysisAnswer>;

  virtual ~SamplerPool() = default;

  virtual void submit(SampleRequest request) = 0;
  virtual void submit(AnalysisRequest request) = 0;
  /// The answers that are ready. Never waits.
  [[nodiscard]] virtual std::vector<Answer> collect() = 0;
  virtual void forget(const ExperimentId& experiment) = 0;
  /// Frees an experiment that has left the state.
  virtual void dispose(std::shared_ptr<const LoadedExperiment> experiment) = 0;
};

/// Answers within `submit`.
[[nodiscard]] std::unique_ptr<SamplerPool> make_inline_pool(BlobReader read_blob = {});

/// Fits models and reads items on threads of its own, so that no verdict waits for them, and
/// signals `ready` with each answer. A sampler that learns nothing is quicker than a change of
/// thread, and runs inline.
[[nodiscard]] std::unique_ptr<SamplerPool> make_threaded_pool(const io::Wakeup& ready,
                                                              BlobReader read_blob);

}  // namespace tunemq::broker
