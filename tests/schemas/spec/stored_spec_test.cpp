#include "schemas/spec/stored_spec.hpp"

#include <fstream>
#include <set>

#include "schemas/spec/agent_features.hpp"
#include "tests/schemas/specs.hpp"

namespace tunemq {
namespace {

std::vector<Spec> specs_with_every_key() {
  std::ifstream seed("tests/fuzz/seeds/spec/every-key.yaml");
  return {spec_from({std::istreambuf_iterator<char>(seed), {}}),
          spec_from("{script: run, config: a.yaml, capture: auto_wandb, workdir: /w, ship: false,"
                    " isolate_cwd: true, fail_fast: true, retries: 2, concurrency: 3, priority: -4,"
                    " spellings: {b: {values: ['01'], rows: ['', '01']}},"
                    " workers: 2, repeats: 5, params: {a: null, b: {logint: [1, 9]}},"
                    " sandbox: {level: strict, network: false}, resources: {custom: {fpga: 1}}}"),
          spec_from("{command: p, each: {f: a.txt, e: '-'}, glob: {g: '*.c'}, columns: [x, y],"
                    " after: [first], keep_stdout: true, preempt: true}"),
          spec_from("{command: p, minimize: loss, cost: epochs, confirm: 4, early_stopping: auto,"
                    " params: {a: {uniform: [0, 1], was: 2}, b: {choice: [x, y], was: auto},"
                    " c: {int: [1, 3], was: null}}}"),
          spec_from("{command: p, minimize: seconds, early_stopping: {steps: [2, 6]}}"),
          spec_from("{function: {name: f, python: '3.11', interpreter: /p}, process: reuse,"
                    " minimize: [a, b], score: best, metrics: auto, warm_start: auto,"
                    " capture: none, search: {method: nsga2, population: 6},"
                    " early_stopping: {method: pbt, max_step: 8, population: 4, mutate: x},"
                    " params: {x: [1, 2]}}")};
}

TEST(StoredSpec, ReadsBackEveryKey) {
  std::set<std::string> seen;
  for (const Spec& spec : specs_with_every_key()) {
    const Value written = write_spec(spec);
    EXPECT_EQ(write_spec(must(read_stored_spec(written))), written);
    for (const auto& [key, value] : written.as<Map>()) seen.insert(key);
  }
  const Value schema = spec_schema();
  for (const auto& [key, value] : schema.as<Map>().at("properties").as<Map>()) {
    EXPECT_TRUE(seen.contains(key)) << key << " needs a place in specs_with_every_key";
  }
}

TEST(StoredSpec, TakesWhatValidationRefusesAndSkipsWhatItDoesNotKnow) {
  const Spec spec = must(read_stored_spec(
      yaml("{name: .x, command: [p, '{later}'], later: 1, watchdog: {later: 2, idle: 5s},"
           " retries: -1, early_stopping: {reduction: 1.01}}")));

  EXPECT_EQ(spec.name, ".x");
  EXPECT_EQ(spec.retries, -1);
  EXPECT_EQ(spec.watchdog.idle, Seconds{5});
  EXPECT_EQ(spec.early_stopping->reduction, 1.01);
  EXPECT_EQ(resolved(spec, "capture"), Value("none"));
}

TEST(StoredSpec, NamesAValueOfTheWrongType) {
  EXPECT_EQ(refusal(read_stored_spec(yaml("{watchdog: {grace: [1]}}"))),
            "the stored spec cannot be read: watchdog.grace is [1]");
}

TEST(AgentFeatures, AreRequiredOnlyByWhatTheUserAskedFor) {
  EXPECT_THAT(required_features(spec_from("command: p")), testing::IsEmpty());
  EXPECT_THAT(required_features(spec_from("{command: p, capture: auto_wandb}")),
              testing::IsEmpty());
  EXPECT_THAT(required_features(spec_from("{command: 'p {hydra}', params: {hydra: 1}}")),
              testing::IsEmpty());
  EXPECT_THAT(required_features(spec_from("{command: 'p {hydra}', capture: keras, keep_dir: yes}")),
              testing::UnorderedElementsAre("capture", "hydra", "keep_dir"));
}

TEST(AgentFeatures, AFirstReleaseAgentIsSentAValidSpecWithNoLaterKey) {
  for (const Spec& spec : specs_with_every_key()) {
    if (!required_features(spec).empty()) continue;
    const Value sent = write_spec_for_agent(spec, true);
    EXPECT_EQ(refusal(parse_spec(sent)), "accepted");
    EXPECT_FALSE(sent.as<Map>().contains("capture"));
    EXPECT_FALSE(sent.as<Map>().contains("keep_dir"));
  }
}

}  // namespace
}  // namespace tunemq
