#include "schemas/spec/grammar/needed_amounts.hpp"

namespace tunemq::grammar {

std::vector<NeededAmount> needed_amounts(const Spec& spec) {
  const Resources& resources = spec.resources;
  std::vector<NeededAmount> amounts{{"resources.cpus", &resources.cpus, Measure::cpus},
                                    {"resources.gpus", &resources.gpus, Measure::devices},
                                    {"resources.xpus", &resources.xpus, Measure::devices},
                                    {"resources.memory", &resources.memory, Measure::bytes},
                                    {"workers", &spec.workers, Measure::workers}};
  for (const auto& [name, quantity] : resources.custom) {
    amounts.push_back({"resources.custom." + name, &quantity, Measure::devices});
  }
  return amounts;
}

}  // namespace tunemq::grammar
