#include <cmath>

#include "schemas/import/inline_values.hpp"
#include "schemas/import/nni.hpp"
#include "schemas/import/points.hpp"
#include "schemas/import/spec_draft.hpp"
#include "schemas/spec/command_line.hpp"
#include "tests/schemas/specs.hpp"

namespace tunemq {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

TEST(Yaml, ReadsScalarsAsTheyWereMeant) {
  const Spec spec = spec_from(R"(command: [run, 3.10, 010, {args}]
env: {VERSION: 3.10, DEBUG: True}
ship: no
params: {x: [1e-5, "1e-5", 010, no, 0x10, 12345678901234567890, ~, !!str 1]})");
  EXPECT_EQ(std::get<Choice>(spec.params[0].domain).values,
            (List{1e-5, "1e-5", 10, "no", "0x10", "12345678901234567890", Value(), "1"}));
  EXPECT_THAT(spec.command, ElementsAre("run", "3.10", "010", "{args}"));
  EXPECT_EQ(resolved(spec, "env"), Value(Map{{"DEBUG", "True"}, {"VERSION", "3.10"}}));
  EXPECT_FALSE(spec.ship);
}

TEST(Yaml, GivesTheSameSpecHoweverTheFileWasSaved) {
  const std::string clean =
      "command: x é😀\nminimize: y\nearly_stopping: asha\nparams:\n  a: {int: [1, 4]}\n  b: {int: "
      "[1, 4], step: 3}\n";
  const std::u16string wide =
      u"\uFEFFcommand: x é😀\r\nminimize: y\r\nearly_stopping: asha\r\nparams: {a: {int: [1, 4]}, "
      u"b: {int: [1, 4], step: 3}}";
  const std::string json = R"({"$schema": "s.json", "command": "x \u00e9\ud83d\ude00",
	"minimize":"y", "early_stopping": "asha", "params": {"a": {"int": [1, 4]}, "b": {"int": ["1", 4.0], "step": 3}}})";
  for (const std::string& text :
       {"\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"),
        "---\n" + clean + "---\n", replaced(clean, "asha", "ASHA"),
        replaced(clean, "params", "Params"), "```yaml\n" + clean + "```\n",
        replaced(replaced(json, "\n", "\n  // note\n"), "\\ud83d\\ude00", "😀"), utf16(wide, false),
        utf16(wide, true), utf16(wide.substr(1), false), json,
        replaced(replaced(clean, "a: {", "a: &r {"), "int: [1, 4], step", "<<: *r, step"),
        "x-range: &r {int: [1, 4], step: 1}\n" +
            replaced(clean, "int: [1, 4], step: 3", "step: 3, <<: [*r]")}) {
    EXPECT_EQ(write_spec(spec_from(text)), write_spec(spec_from(clean))) << text;
  }
  EXPECT_THAT(spec_from("command: caf\xE9 \x80").command, ElementsAre("café", "€"));
}

TEST(Yaml, NamesTheLineAndTheCauseOfAMistake) {
  expect_refusals(
      "command: x\n",
      {
          {"trials: 1\ntrials: 2", "s.yaml:3: trials: the key is given twice, first on line 2"},
          {"params:\n\ta: 1", "s.yaml:3: a tab is used for indentation"},
          {"params:\n  a: 1\n\tb: 2", "s.yaml:4: a tab is used for indentation"},
          {"name: \"a\ntrials: 1\n", "s.yaml:2: a quote on this line is not closed"},
          {"name: \"a\nsetup: b\"\n", "s.yaml:2: a quote on this line is not closed"},
          {"params:\n  a: [1, 2\n  b: [3]\n", "s.yaml:3: a bracket on this line is not closed"},
          {"params:\n  a: {uniform: [0, 0,5]}",
           "s.yaml:3: params.a: uniform needs [low, high], got [0, 0, 5]; write decimals with a "
           "point"},
          {"params: {a: {uniform: [0, 1], step: 0,5}}", "write decimals with a point"},
          {"params: {a: [0,1, 0,5]}", "write decimals with a point"},
          {"resources:\n  gpus: 0,5",
           "s.yaml:3: resources.gpus: expected a number, got '0,5'; write decimals"},
          {"name:\u00A0a\ntrials: 1", "s.yaml:2: a no-break space"},
          {"params:\n  a:\n    int:\u00A0[1, 2]", "s.yaml:4: a no-break space"},
          {"params:\n  a:\n    int:[1, 2]", "would be constant text"},
          {"resources: {gpus:1}", "space after the colon"},
          {"trial_name: {a}-{b}", "quote text that starts with {"},
          {"---\ncommand: y", "s.yaml:2: a second document"},
          {"params: &a {b: *a}", "has no anchor that ends before it"},
          {"name: !!python/object x", "has no meaning here"},
      });
  expect_refusals("", {{"", "holds no spec"},
                       {",", "s.yaml:1:"},
                       {"- a", "expected a spec"},
                       {"PK\x03\x04", "zip"}});
}

TEST(InlineParameters, AreTheSameAsInASpec) {
  for (const auto& [text, meaning] : std::map<std::string, std::string>{
           {"loguniform(1e-5,0.1)", "{loguniform: [1e-5, 0.1]}"},
           {"int(0, 100, step=10)", "{int: [0, 100], step: 10}"},
           {"choice(a,b,weights=[1,3])", "{choice: [a, b], weights: [1, 3]}"},
           {"adam,sgd", "[adam, sgd]"},
           {"1,'2,3',[4,5],it's,a b; $(id)", R"x([1, "2,3", [4, 5], "it's", "a b; $(id)"])x"},
           {"27", "27"}}) {
    EXPECT_EQ(must(formats::read_inline_parameter(text)), yaml(meaning)) << text;
  }
  EXPECT_FALSE(formats::read_inline_parameter("uniform(0,1"));
  EXPECT_FALSE(formats::read_inline_parameter("a,,b"));
}

struct Imported {
  Spec spec;
  std::vector<std::string> warnings;
};

Result<Imported> finish(grammar::SpecDraft document) {
  auto spec = formats::validate_draft(document, "s.yaml");
  if (!spec) return spec.failure();
  return Imported{*std::move(spec), document.warnings};
}

Imported sweep(const std::string& text) {
  const auto variables = [](const std::string& name) {
    return name == "SET" ? std::optional<std::string>("{v}") : std::nullopt;
  };
  return must(finish(must(formats::read_spec_draft(text, "s.yaml", variables))));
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
  EXPECT_EQ(stopping("max_iter: 8, s: 9, eta: 2"),
            yaml("{method: asha, min_step: 1, max_step: 8, reduction: 2}"));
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

Result<Imported> with_file(decltype(formats::add_points)* add, const std::string& bytes,
                           const std::string& spec = "") {
  auto document = must(formats::read_spec_draft("command: p\n" + spec, "s.yaml"));
  if (auto done = add(bytes, "f", document); !done) return done.failure();
  return finish(std::move(document));
}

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

TEST(Points, AreTheSameHoweverTheFileWasSaved) {
  const std::string clean = "lr,opt,n\n0.5,\"a, b\",1\n0.25,sgd,20\n";
  const Imported expected = must(with_file(formats::add_points, clean));
  EXPECT_EQ(resolved(expected.spec, "initial"),
            yaml(R"([{lr: 0.5, opt: "a, b", n: 1}, {lr: 0.25, opt: sgd, n: 20}])"));
  EXPECT_EQ(expected.spec.trials.count, 2);
  EXPECT_THAT(expected.warnings, IsEmpty());
  const std::string json_lines = R"({"lr": 0.5, "opt": "a, b", "n": 1}

{"trial": 1, "params": {"n": 20, "lr": 0.25, "opt": "sgd"}})";
  const std::string json_list = R"([{"lr": 0.5, "opt": "a, b", "n": 1},
 {"lr": 0.25, "opt": "sgd", "n": 20}])";
  for (const std::string& text :
       std::vector<std::string>{"\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n\r\n"),
                                "Runs for March\n\n" + clean + ",,\n", "Runs,,\n" + clean,
                                "Runs for March, by me, final\n" + clean, "# a, b, c\n" + clean,
                                "sep=;\nlr;opt;n\n0,5;a, b;1\n0,25;sgd;20",
                                utf16(u"\uFEFFlr\topt\tn\n0.5\ta, b\t1\n.25\tsgd\t20", false),
                                ",lr,opt,n,\n0,0.5,\"a, b\",1,\n1,0.25,sgd,20,",
                                " lr , opt, n\n\"5E-01\", \"a, b\", 1\nlr,opt,n\n0.25 ,sgd, 20",
                                json_lines, json_list}) {
    EXPECT_EQ(write_spec(must(with_file(formats::add_points, text)).spec),
              write_spec(expected.spec))
        << text;
  }
}

TEST(Points, FitTheParametersThatTheSpecDefines) {
  const std::string space = "params: {lr: {uniform: [0, 1]}, v: ['3.10', x]}";
  const Imported imported = must(with_file(formats::add_points, "LR,v,tag\n1,3.10,a\n,x,", space));
  EXPECT_EQ(resolved(imported.spec, "initial"),
            yaml("[{lr: 1.0, v: '3.10', tag: a}, {v: x, tag: null}]"));
  EXPECT_THAT(imported.warnings, Contains(HasSubstr("'tag' is not in the spec")));
  EXPECT_THAT(imported.warnings, Contains(HasSubstr("f:3: tag: has no value")));
  EXPECT_THAT(refusal(with_file(formats::add_points, "lr\n0.5\n2", space)),
              HasSubstr("f:3: initial[1].lr: expected a value of"));
}

TEST(Points, KeepTheOrderOfColumnsAndReadSpacedThousands) {
  const Spec spec = must(with_file(formats::add_points, "a;b\n;1\u00A0234,5\n1;20\u202F000")).spec;
  EXPECT_EQ(to_json(resolved(spec, "params")), R"({"a":[null,1],"b":[1234.5,20000]})");
}

TEST(Points, AreRefusedWhereTheFileIsAmbiguous) {
  for (const auto& [text, message] : std::vector<Refused>{
           {"a;b\n1,024;2", "f:2: a: '1,024' could be thousands or a decimal"},
           {"a;b\n0,5;1.024", "f:2: b: '1.024' could be thousands or a decimal"},
           {"a,b\n0,5,1\n0,25,2", "f:2: the first row as wide as the table holds numbers"},
           {"a,b\n1,2\n3,4\n5", "f:4: the row has 1 cell and the header on line 1 has 2"},
           {"a,b\n#DIV/0!,2", "f:2: a: '#DIV/0!' is a spreadsheet's error"},
           {"a,a\n1,2", "two columns are named 'a'"},
           {"a,b\n\"1,2\n3,4", "f:2: a quote on this line is not closed"},
           {"a,b\n", "no rows follow the header"},
           {"{\"a\": 1}\n{\"a\": }", "f:2: expected one JSON object on each line"}}) {
    EXPECT_THAT(refusal(with_file(formats::add_points, text)), HasSubstr(message)) << text;
  }
}

}  // namespace
}  // namespace tunemq
