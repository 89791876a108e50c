/// Runs the samplers of all experiments, in the broker's thread or in others.
#pragma once

#include <memory>
#include <vector>

#include "broker/core/state.hpp"
#include "io/files/fd.hpp"

namespace tunemq::broker {

/// Keeps one sampler for each experiment, and answers requests to it in order.
class SamplerPool {
 public:
  virtual ~SamplerPool() = default;

  virtual void submit(SampleRequest request) = 0;
  /// The answers that are ready. Never waits.
  [[nodiscard]] virtual std::vector<Samples> collect() = 0;
  virtual void forget(const ExperimentId& experiment) = 0;
};

/// Answers within `submit`.
[[nodiscard]] std::unique_ptr<SamplerPool> make_inline_pool();

/// EventFits models on threads of its own, so that no verdict waits for one, and signals `ready`
/// with each answer. A sampler that learns nothing is quicker than a change of thread, and runs
/// inline.
[[nodiscard]] std::unique_ptr<SamplerPool> make_threaded_pool(const io::Wakeup& ready);

}  // namespace tunemq::broker
