#include "broker/core/scheduling/set_source.hpp"

#include "broker/core/scheduling/item_source.hpp"

namespace tunemq::broker {
namespace {

class SamplerSource final : public SetSource {
 public:
  explicit SamplerSource(const SampleRequest& request)
      : sampler_(search::make_sampler(*request.spec, request.plan)),
        space_size_(request.plan.space_size.value_or(0)) {}

  void observe(const search::Observation& observation) override { sampler_->observe(observation); }

  Result<std::optional<Item>> next(std::int64_t number, const Item* initial) override {
    Item set = initial != nullptr ? *initial : Item{};
    std::optional<Params> params = sampler_->propose(number, set.params);
    if (!params) return std::optional<Item>();
    sampler_->observe({.number = number, .params = *params, .initial = initial != nullptr});
    // An initial set may hold values for parameters that no trial has asked for yet.
    for (const auto& [name, value] : set.params) {
      if (!params->contains(name)) params->append(name, value);
    }
    set.params = *std::move(params);
    return std::optional(std::move(set));
  }

  Result<std::int64_t> count_left() override { return sampler_->sets_left().value_or(space_size_); }

 private:
  std::unique_ptr<search::Sampler> sampler_;
  std::int64_t space_size_;
};

Result<> answer(SetSource& source, const SampleRequest& request, Samples& samples) {
  for (const search::Observation& observation : request.observations) source.observe(observation);
  if (request.counts) {
    const auto left = source.count_left();
    if (!left) return left.failure();
    samples.left = *left;
  }
  for (std::size_t index = 0; std::ssize(samples.sets) < request.wanted; ++index) {
    auto set = source.next(request.first + std::ssize(samples.sets),
                           index < request.initial.size() ? &request.initial[index] : nullptr);
    if (!set) return set.failure();
    if (!*set) break;
    samples.sets.push_back(**std::move(set));
  }
  return {};
}

}  // namespace

Samples draw_samples(std::unique_ptr<SetSource>& source, const SampleRequest& request,
                     const BlobReader& read_blob) {
  if (request.from_scratch) {
    source = request.items ? make_item_source(request.spec->params, *request.items, read_blob)
                           : std::make_unique<SamplerSource>(request);
  }
  ensure(source != nullptr, "a sampler's first request starts the history");
  Samples samples{request.experiment, request.request, request.first};
  if (const auto answered = answer(*source, request, samples); !answered) {
    samples.failure = "its items cannot be read, so submit it again: " + answered.failure().message;
  }
  return samples;
}

}  // namespace tunemq::broker
