#include "schemas/import/encoding.hpp"
#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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
                       {std::string("PK\x03\x04\x14\0\0\0", 8), "zip"}});
}

Result<std::string> decoded(std::string_view bytes, const std::string& encoding = "") {
  std::vector<std::string> warnings;
  auto text = formats::decode_text({bytes, "f", encoding}, warnings);
  if (!text || warnings.empty()) return text;
  return *text + " | " + warnings.front();
}

TEST(Encoding, IsUnicodeOrElseWindows1252WithAWarning) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view bytes : {"\xFF\xFE\0\0a\0\0\0\xFC\0\0\0"sv, "\0\0\0a\0\0\0\xFC"sv,
                                       "a\0\xFC\0"sv, "\xFE\xFF\0a\0\xFC"sv, "aü"sv}) {
    EXPECT_EQ(must(decoded(bytes)), "aü");
  }
  EXPECT_EQ(must(decoded("a\nZ\xFCrich")),
            "a\nZürich | f:2: this is not UTF-8, so the file is read as Windows-1252; if that is "
            "wrong, name its encoding with --encoding");
}

TEST(Encoding, NamesTheLineOfAStrayByteInUtf8) {
  EXPECT_EQ(
      refusal(decoded("city\nZürich\nK\xF6ln\n")),
      "f:3: this line is not valid UTF-8; mend it, or name the file's encoding with --encoding");
}

TEST(Encoding, IsTheOneThatIsNamed) {
  EXPECT_EQ(must(decoded("\xA3\xF3\x64\x9F", "cp1250")), "Łódź");
  EXPECT_EQ(must(decoded("\x93\x8C\x8B\x9E", "shift_jis")), "東京");
  EXPECT_EQ(must(decoded("K\xF6ln", "latin-1")), "Köln");
  EXPECT_THAT(refusal(decoded("a\n\xF6", "utf-8")), HasSubstr("f:2: this line is not valid utf-8"));
  EXPECT_THAT(refusal(decoded("a", "klingon")), HasSubstr("has no encoding 'klingon'"));
}

TEST(RangesInsideValues, AreRefusedInAChoiceAndWarnedOfInAConstant) {
  expect_refusals(
      "command: p\nparams:\n",
      {{"  opt: [{name: sgd, lr: {uniform: [0, 1]}}, {name: adam}]",
        "s.yaml:3: params.opt: {uniform: [0, 1]} lies inside a value, so the trial would get it "
        "unsampled; write a conditional space: `opt: [sgd, ...]` and "
        "`opt.lr: {uniform: [0, 1], when: {opt: 'sgd'}}`"},
       {"  opt: [{sgd: {lr: {choice: [1, 2]}}}]", "`opt.lr: {choice: [1, 2], when: {opt: 'sgd'}}`"},
       {"  opt: [{layers: [1, 2], value: 3}, {value: 4}]", "accepted"}});
  const auto constant = formats::read_spec_draft(
      {"{command: p, params: {o: {value: {n: {int: [1, 4]}}}}}", "s.yaml"});
  EXPECT_THAT(must(finish(must(constant))).warnings,
              ElementsAre(HasSubstr("`o.n: {int: [1, 4]}`")));
  EXPECT_EQ(refusal(with_file(formats::add_points, R"({"o": {"int": [1, 4]}})")), "accepted");
}

}  // namespace
}  // namespace tunemq
