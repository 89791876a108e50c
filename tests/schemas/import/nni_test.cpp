#include "schemas/import/nni.hpp"

#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST(NniSpace, KeepsTheMeaningOfEachType) {
  const Imported imported = must(with_file(formats::add_nni_space, R"({
    "n": {"_type": "randint", "_value": [1, 4]},
    "q": {"_type": "quniform", "_value": [2, 10, 5]},
    "lr": {"_type": "loguniform", "_value": [1e-4, 0.1]},
    "g": {"_type": "qnormal", "_value": [0, 100, 1]},
    "layer": {"_type": "choice", "_value": [
      {"_name": "none"},
      {"_name": "conv", "size": {"_type": "choice", "_value": [3, 5]}, "pad": [1]},
      {"_name": "pool", "size": {"_type": "choice", "_value": [{"_name": 2, "p": {"_type": "uniform", "_value": [0, 1]}}]}}]}})"));
  EXPECT_EQ(resolved(imported.spec, "params"), yaml(R"({
    n: {int: [1, 3]}, q: {choice: [2.0, 5.0, 10.0], weights: [0.1, 1.0, 0.5]},
    lr: {loguniform: [1e-4, 0.1]}, g: {normal: [0.0, 100.0], step: 1.0}, layer: [none, conv, pool],
    layer.conv.size: {choice: [3, 5], when: {layer: conv}},
    layer.conv.pad: {value: [1], when: {layer: conv}},
    layer.pool.size: {choice: [2], when: {layer: pool}},
    layer.pool.size.2.p: {uniform: [0.0, 1.0], when: {layer.pool.size: 2}}})"));
  EXPECT_THAT(imported.warnings, IsEmpty());
  EXPECT_THAT(refusal(with_file(formats::add_nni_space,
                                R"({"n": {"_type": "randint", "_value": [2, 2]}})")),
              HasSubstr("f:1: n._value: expected [lower, upper]"));
  expect_refusals("", {{R"({"n": {"_type": "choice", "_value": [1]}})", "pass it with --space"}});
}

TEST(NniSpace, NamesTheFileThatAConfigurationPointsTo) {
  const std::string config = "trialCommand: python t.py\nsearchSpaceFile: space.json\n";
  EXPECT_THAT(refusal(with_file(formats::add_nni_space, config)),
              HasSubstr("f:2: searchSpaceFile: "));
  EXPECT_THAT(refusal(parse_spec_text(config, "nni/config.yml")),
              HasSubstr("pass `--space nni/space.json`"));
}

}  // namespace
}  // namespace tunemq
