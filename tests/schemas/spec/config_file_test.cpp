#include "schemas/spec/config_file.hpp"

#include "schemas/codec/json.hpp"
#include "schemas/spec/yaml/yaml.hpp"
#include "tests/schemas/specs.hpp"

namespace tunemq {
namespace {

Result<TrialConfig> copy_of(const std::string& config, const std::string& base,
                            const Params& params) {
  Spec spec = spec_from("command: p {config} --shards={n}\nparams: {n: 1}\nconfig: " + config);
  for (const auto& [name, value] : params) spec.params.push_back({name, Constant{value}});
  spec.params.push_back({"inactive", Constant{}});
  return make_trial_config(spec, base, params, {.trial = 4});
}

Value tree_of(const TrialConfig& config) {
  return must(formats::read_yaml(config.text, "copy")).root;
}

TEST(ConfigFile, ChangesOnlyTheParametersOfAYamlFile) {
  const std::string base = R"(# @package _global_
amp: no
id: '007'
mask: 0x10
when: 2024-01-01
nothing:
data: !include data.yaml
path: ${oc.env:HOME}/runs
size: !!python/tuple [1, 2]
opt: {name: sgd, lr: 1e-3}
layers: [{width: 8}, {width: 16}]
a.b: 1
)";
  const auto config = must(copy_of("c.yaml", base,
                                   {{"opt.lr", 1e-5},
                                    {"opt.name", "no"},
                                    {"size", List{3}},
                                    {"layers.1.width", 32},
                                    {"a.b", true}}));

  EXPECT_EQ(config.text, R"(# @package _global_
amp: no
id: "007"
mask: 0x10
when: 2024-01-01
nothing: null
data: !include data.yaml
path: ${oc.env:HOME}/runs
size: !!python/tuple
- 3
opt:
  name: "no"
  lr: 1.0e-05
layers:
- width: 8
- width: 32
a.b: true
)");
  EXPECT_EQ(config.warning, std::nullopt);
}

TEST(ConfigFile, AliasesFollowTheirAnchorButNeverChangeIt) {
  const std::string base =
      "{lr: &lr 1, also: *lr, base: &base {opt: {a: 1, b: 2}}, one: *base, two: {<<: *base}}";
  const auto config =
      must(copy_of("c.yaml", base, {{"lr", 5}, {"one.opt.a", 6}, {"two.opt.b", 7}}));

  EXPECT_EQ(tree_of(config), yaml("{lr: 5, also: 5, base: {opt: {a: 1, b: 2}},"
                                  " one: {opt: {a: 6, b: 2}}, two: {opt: {a: 1, b: 7}}}"));
  EXPECT_EQ(config.warning, std::nullopt);
}

TEST(ConfigFile, KeepsJsonAsJsonWithItsNumbersAsWritten) {
  const std::string base =
      "\uFEFF{\r\n\t\"id\": 123456789012345678901,\r\n\t\"o\": {\"lr\": 1, \"s\": \"\\u00e9\\/\"},"
      " \"e\": []}";
  EXPECT_EQ(must(copy_of("c.json", base, {{"o.lr", 0.5}})).text, R"({
  "id": 123456789012345678901,
  "o": {
    "lr": 0.5,
    "s": "é/"
  },
  "e": []
}
)");
}

TEST(ConfigFile, ReadsJsonWithLinesOfComments) {
  EXPECT_EQ(must(copy_of("c.jsonc", "// top\n{\n  // rate\n  \"lr\": 2\n}", {{"lr", 1}})).text,
            "{\n  \"lr\": 1\n}\n");
  EXPECT_THAT(refusal(copy_of("c.json", "{\n/* rate */\n\"lr\": 2\n}", {{"lr", 1}})),
              testing::HasSubstr("a comment must start its line, with //"));
}

TEST(ConfigFile, ReadsTheSurrogatePairsThatPythonWritesForEmoji) {
  const std::string saved = R"({"tag": "a\ud83d\ude00\uD83D\uDE80", "path": "c:\\ud83d\\ude00"})";
  EXPECT_EQ(must(parse_json(must(copy_of("c.json", saved, {})).text)), must(parse_json(saved)));
}

TEST(ConfigFile, RefusesJsonThatItWouldGarble) {
  EXPECT_THAT(refusal(copy_of("c.json", "{\"epochs\": 9 // long\n}", {{"lr", 1}})),
              testing::HasSubstr("c.json: '9 // long' is not JSON"));
  EXPECT_EQ(must(copy_of("c.json", "{limit: -Infinity}", {{"lr", 1}})).text,
            "{\n  limit: -Infinity,\n  \"lr\": 1\n}\n");
}

TEST(ConfigFile, WarnsOfANameThatTheFileLacksUnlessTheCommandTakesIt) {
  const auto config = must(copy_of("c.yaml", "opt: {lr: 1}", {{"optim.lr", 2}, {"n", 3}}));

  EXPECT_EQ(tree_of(config), yaml("{opt: {lr: 1}, optim: {lr: 2}, n: 3}"));
  EXPECT_THAT(config.warning.value_or(""), testing::HasSubstr("c.yaml has no optim.lr, so"));
}

TEST(ConfigFile, FillsATemplateAndLeavesItsOtherBraces) {
  const auto config =
      must(copy_of("{template: s.ini}", "lr={lr}\r\nskip={inactive}\r\nf {x} {{lr}} ${lr} {trial}",
                   {{"lr", 0.5}, {"width", 2}}));

  EXPECT_EQ(config.text, "lr=0.5\r\nf {x} {lr} ${lr} 4");
  EXPECT_THAT(config.warning.value_or(""), testing::HasSubstr("s.ini has no width,"));
}

TEST(ConfigFile, RefusesWhatItCannotEditAndSaysWhy) {
  for (const auto& [base, message] : std::vector<Refused>{
           {"opt: adam", "c.yaml: cannot set opt.lr, because opt is a single value"},
           {"opt: [1]", "the list opt has no such item"},
           {"[solver]\nlr = 1", "config: {template: c.yaml}"},
           {"lr = 1", "config: {template: c.yaml}"},
           {"a: 1\n---\nb: 2", "c.yaml:2: a config is one YAML or JSON map"},
           {"a: 1\nb: Z\xFCrich", "c.yaml:2: "},
           {"a: " + std::string(100, '[') + std::string(100, ']'), "nested more than"}}) {
    EXPECT_THAT(refusal(copy_of("c.yaml", base, {{"opt.lr", 1}})), testing::HasSubstr(message));
  }
}

TEST(ConfigFile, IsNeededByItsPlaceholderAndNeedsIt) {
  expect_refusals("", {{"command: p {config}", "{config} needs the key `config`"},
                       {"command: p\nconfig: a.yaml", "put {config} in it"}});
}

}  // namespace
}  // namespace tunemq
