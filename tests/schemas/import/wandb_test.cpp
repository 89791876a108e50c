#include "schemas/spec/command_line.hpp"
#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Imported sweep(const std::string& text) {
  const auto variables = [](const std::string& name) {
    return name == "SET" ? std::optional<std::string>("{v}") : std::nullopt;
  };
  return must(finish(must(formats::read_spec_draft({text, "s.yaml"}, variables))));
}

const std::string kSweep = "program: t.py\nmethod: random\nrun_cap: 5\nmetric: {name: val/loss}\n";

Value swept(const std::string& parameter) {
  return resolved(sweep(kSweep + "parameters: {x: " + parameter + "}").spec, "params")
      .as<Map>()
      .at("x");
}

TEST(Sweep, KeepsTheMeaningOfEachDistribution) {
  for (const auto& [parameter, meaning] : std::map<std::string, std::string>{
           {"{min: 1, max: 4}", "{int: [1, 4]}"},
           {"{min: 0, max: 1.0}", "{uniform: [0.0, 1.0]}"},
           {"{distribution: uniform, min: 1, max: 4}", "{uniform: [1.0, 4.0]}"},
           {"{distribution: log_uniform_values, min: '1e-5', max: 0.1}",
            "{loguniform: [1e-5, 0.1]}"},
           {"{distribution: log_uniform, min: -1, max: 0}",
            "{loguniform: [0.36787944117144, 1.0]}"},
           {"{distribution: inv_log_uniform, min: -1, max: 0}",
            "{loguniform: [1.0, 2.718281828459]}"},
           {"{distribution: q_uniform, min: 10, max: 32, q: 8}",
            "{choice: [8, 16, 24, 32], weights: [0.25, 1.0, 1.0, 0.5]}"},
           {"{distribution: q_uniform, min: 0.05, max: 0.35, q: 0.1}", "[0.1, 0.2, 0.3]"},
           {"{distribution: q_log_uniform_values, min: 1, max: 6, q: 4}",
            "{choice: [0, 4], weights: [0.6309, 1.0]}"},
           {"{distribution: q_log_uniform_values, min: 30, max: 4096, q: 8}",
            "{logint: [32, 4096], step: 8}"},
           {"{distribution: q_normal, mu: 5, sigma: 0.25}",
            "{choice: [4, 5, 6], weights: [0.0238, 1.0, 0.0238]}"},
           {"{distribution: log_normal}", "{lognormal: [0.0, 1.0]}"},
           {"{values: [a, b, c], probabilities: [0.25, 0.75, 0]}",
            "{choice: [a, b], weights: [0.25, 0.75]}"},
           {"{values: [a, b, a]}", "{choice: [a, b], weights: [2.0, 1.0]}"},
           {"{value: [1, 2]}", "{value: [1, 2]}"}}) {
    EXPECT_EQ(swept(parameter), yaml(meaning)) << parameter;
  }
}

TEST(Sweep, BecomesAshaWithTheSameBands) {
  const auto stopping = [](const std::string& keys) {
    return resolved(
        sweep(kSweep + "parameters: {}\nearly_terminate: {type: hyperband, " + keys + "}").spec,
        "early_stopping");
  };
  EXPECT_EQ(stopping("min_iter: 3"),
            yaml("{method: asha, min_step: 3, max_step: auto, reduction: 3}"));
  EXPECT_EQ(stopping("max_iter: 27, s: 2"),
            yaml("{method: asha, min_step: 3, max_step: 27, reduction: 3}"));
  EXPECT_EQ(stopping("max_iter: 20, s: 2"),
            yaml("{method: asha, steps: [2, 6], max_step: 20, reduction: 3}"));
  EXPECT_EQ(stopping("max_iter: 50, s: 5"),
            yaml("{method: asha, steps: [1, 5, 16], max_step: 50, reduction: 3}"));
  EXPECT_EQ(stopping("max_iter: 8, s: 9, eta: 2"),
            yaml("{method: asha, min_step: 1, max_step: 8, reduction: 2}"));
}

TEST(Sweep, ResumesFromTheUnroundedBandsOfTheFirstRelease) {
  const Spec today = sweep(kSweep + "parameters: {}\nearly_terminate: {max_iter: 20, s: 2}").spec;
  Spec stored = today;
  stored.early_stopping->steps.clear();
  stored.early_stopping->min_step = Step{20.0 / 9};
  EXPECT_THAT(refused_changes(stored, today), IsEmpty());
  stored.early_stopping->min_step = Step{2};
  EXPECT_THAT(refused_changes(stored, today), Contains(HasSubstr("early_stopping.steps")));
}

TEST(Sweep, PassesArgumentsAsItsAgentDoes) {
  const auto command = [](const std::string& words) {
    const Spec spec = sweep(kSweep + words + R"(
parameters:
  a.b: {value: true}
  c: {value: false}
  opt: {parameters: {name: {value: sgd}, more: {parameters: {x: {value: [null]}}}}})")
                          .spec;
    return quote_words(
        expand_command(spec, must(check_params(spec.params, {}, false)), {.params_file = "F"}));
  };
  const std::string opt = "{'name': 'sgd', 'more': {'x': [None]}}";
  EXPECT_EQ(command(""), quote_words({"/usr/bin/env", "python3", "t.py", "--a.b=True", "--c=False",
                                      "--opt=" + opt}));
  EXPECT_EQ(command("command: [p, '${args_no_hyphens}']"),
            quote_words({"p", "a.b=True", "c=False", "opt=" + opt}));
  EXPECT_EQ(command("command: [p, '${args_append_hydra}']"),
            quote_words({"p", "+a.b=True", "+c=False", "+opt=" + opt}));
  EXPECT_EQ(command("command: [p, '${args_override_hydra}']"),
            quote_words({"p", "++a.b=True", "++c=False", "++opt=" + opt}));
  EXPECT_EQ(command("command: [p, '${args_no_boolean_flags}']"),
            quote_words({"p", "--a.b", "--opt=" + opt}));
  EXPECT_EQ(command("command: [p, '${args_no_equals}']"),
            quote_words({"p", "--a.b", "True", "--c", "False", "--opt", opt}));
  EXPECT_EQ(command("command: [p, '${args_json}', '${args_json_file}']"),
            R"(p '{"a.b":true,"c":false,"opt":{"name":"sgd","more":{"x":[null]}}}' F)");
  EXPECT_EQ(command("command: [p, 10, '{c}', '${envvar:SET}/${envvar:UNSET}']"),
            "p 10 '{c}' '{v}/UNSET'");
}

TEST(Sweep, NamesWhatItCannotCarryOver) {
  const Imported imported = sweep(R"(method: bayes
project: p
metric: {name: acc, goal: Maximize, target: 0.9, impute: best}
parameters:
  lr: {distribution: log_uniform, min: 0.001, max: 0.1})");
  EXPECT_THAT(imported.spec.objectives, ElementsAre(Objective{"acc", true}));
  EXPECT_EQ(imported.spec.stop.target, 0.9);
  EXPECT_THAT(
      imported.warnings,
      ElementsAre(HasSubstr("s.yaml:2: project: has no counterpart"), HasSubstr("metric.impute"),
                  HasSubstr("s.yaml:5: parameters.lr: min and max are exponents"),
                  HasSubstr("names no program"), HasSubstr("no run_cap")));
  expect_refusals(
      kSweep + "parameters:\n",
      {
          {"  x: {distribution: beta}",
           "s.yaml:6: parameters.x: a beta distribution has no counterpart"},
          {"  x: {valeus: [1]}", "did you mean 'values'?"},
          {"  x: {min: 4, max: 1}", "s.yaml:6: params.x: int needs its low bound first"},
      });
}

TEST(Sweep, ReadsScalarsAsYaml11) {
  EXPECT_EQ(swept("{values: [no, On, 250_000, 1_0.5, 0x10, -0b11, 010, 09, 1:30, 1e-5, 'no', y]}"),
            yaml("[false, true, 250000, 10.5, 16, -3, 8, '09', 90, 1e-5, 'no', y]"));
}

TEST(Sweep, CapturesWandbWithoutWaitingForANewerAgent) {
  const Capture capture = sweep(kSweep + "parameters: {}").spec.capture;
  EXPECT_THAT(capture.frameworks, Contains(Framework::wandb));
  EXPECT_TRUE(capture.automatic);
}

TEST(Sweep, TakesSeveralMetricsAsObjectives) {
  const Imported imported = sweep(
      "{program: t.py, method: custom, run_cap: 5, parameters: {},"
      " metrics: [{name: speed, goal: maximize}, {name: loss}]}");
  EXPECT_THAT(imported.spec.objectives,
              ElementsAre(Objective{"speed", true}, Objective{"loss", false}));
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("scheduler does not run")));
}

TEST(Sweep, LeavesOutAnUnknownMacroWithAWarning) {
  const Imported imported = sweep(kSweep + "command: [p, '${lr}', x]\nparameters: {}");
  EXPECT_THAT(imported.spec.command, ElementsAre("p", "x"));
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("'${lr}' is no macro")));
}

TEST(Sweep, IsRecognisedUnderAKeyOfAnotherFile) {
  expect_refusals("",
                  {{"sweep: {method: grid, parameters: {}}", "sweep: this key holds a W&B sweep"}});
}

}  // namespace
}  // namespace tunemq
