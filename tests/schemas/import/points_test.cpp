#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/stored_spec.hpp"
#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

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
  for (const std::string& text : std::vector<std::string>{
           "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n\r\n"),
           "Runs for March\n\n" + clean + ",,\n", "Runs,,\n" + clean, "By:,me,today\n\n" + clean,
           "Runs for March, by me, final\n" + clean, "# a, b, c\n" + clean, "# " + clean,
           "sep=;\nlr;opt;n\n0,5;a, b;1\n0,25;sgd;20",
           utf16(u"\uFEFFlr\topt\tn\n0.5\ta, b\t1\n0.25\tsgd\t20", false),
           ",lr,opt,n,\n0,0.5,\"a, b\",1,\n1,0.25,sgd,20,",
           " lr , opt, n\n\"0.5\", \"a, b\", 1\nlr,opt,n\n0.25 ,sgd, 20", json_lines, json_list}) {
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
           {"a,b\n1,2\n3,4\n5", "f:4: the row has 1 cell and the header on line 1 names 2"},
           {"a,b\n#DIV/0!,2", "f:2: a: '#DIV/0!' is a spreadsheet's error"},
           {"a,a\n1,2", "two columns are named 'a'"},
           {"a,b\n\"1,2\n3,4", "f:2: a quote on this line is not closed"},
           {"a,b\n", "no rows follow the header"},
           {"{\"a\": 1}\n{\"a\": }", "f:2: expected one JSON object on each line"}}) {
    EXPECT_THAT(refusal(with_file(formats::add_points, text)), HasSubstr(message)) << text;
  }
}

TEST(Points, LoseNoRowInSilence) {
  struct Case {
    std::string text;
    std::string points;
    std::string warning;
  };
  for (const auto& [text, points, warning] : std::vector<Case>{
           {"model name,size\nresnet,auto\nvit,3",
            "[{model name: resnet, size: auto}, {model name: vit, size: 3}]",
            "f:2: size: 'auto' is passed as text"},
           {"tag,n\n# one,1\nb,2", "[{tag: b, n: 2}]", "f:2: starts with '# ', so it is skipped"},
           {"re\nfoo|bar\nbaz", "[{re: foo|bar}, {re: baz}]",
            "f:2: the file is read as one column"},
           {"a,b\n1,2\na,b\n3,4", "[{a: 1, b: 2}, {a: 3, b: 4}]",
            "f:3: rows that repeat the header"},
           {"Project:,Alpha\n\nin,out\na,b", "[{in: a, out: b}]", "f:1: the text above the header"},
           {"gpus\tn\n0,1\t2", "[{gpus: 0.1, n: 2}]", "f:2: gpus: '0,1' is read as the number 0.1"},
           {"f\tn\n1,3\t1\n1,2,3\t2", "[{f: '1,3', n: 1}, {f: '1,2,3', n: 2}]",
            "f:2: f: '1,3' is passed as text"},
           {"stock\nAAPL\nTRUE", "[{stock: AAPL}, {stock: true}]",
            "f:3: stock: 'TRUE' is passed as true"},
           {"Name:,Size\nresnet,auto\nvit,big",
            "[{'Name:': resnet, Size: auto}, {'Name:': vit, Size: big}]",
            "f:1: this line is taken for the header"},
           {"model name\n\nresnet\nvit", "[{model name: resnet}, {model name: vit}]",
            "f:1: this line is taken for the header"},
           {"# first, small\nresnet,3", "[{first: resnet, small: 3}]",
            "f:1: this comment is taken for the header"},
           {"d/a.wav\nd/b.wav", "[{d/a.wav: d/b.wav}]", "f:1: 'd/a.wav' looks like a value"}}) {
    const Imported imported = must(with_file(formats::add_points, text));
    EXPECT_EQ(resolved(imported.spec, "initial"), yaml(points)) << text;
    EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr(warning))) << text;
  }
  EXPECT_THAT(refusal(with_file(formats::add_points, "re\nfoo|bar\nbaz|qux")),
              HasSubstr("f:1: this is a title, or a header with fewer cells"));
}

TEST(Points, FindTheHeaderOfOneColumn) {
  for (const char* text : {"My runs\nof March\n\nlr\n0.5\n2", "lr\n\n0.5\n\n2", "# lr\n0.5\n2"}) {
    EXPECT_EQ(resolved(must(with_file(formats::add_points, text)).spec, "initial"),
              yaml("[{lr: 0.5}, {lr: 2}]"))
        << text;
  }
  EXPECT_THAT(must(with_file(formats::add_points, "My runs\nlr\n0.5\n2")).warnings,
              Contains(HasSubstr("f:1: this line is taken for the header")));
}

TEST(Points, AreTheParametersOfATableOfResults) {
  const std::string results =
      "trial,state,score,lr,params.state,loss,time,step,attempts,agent,seconds,trial_seed,error_"
      "kind,error\n"
      "14,completed,0.5,0.1,'=x,0.5,2.0,1,1,a,0.2,77,,\n"
      "15,failed,,0.2,y,,,,1,a,0.2,78,exit,\"status 1, at once\"\n";
  const Imported imported = must(with_file(formats::add_points, results));
  EXPECT_EQ(resolved(imported.spec, "initial"),
            yaml("[{lr: 0.1, state: =x}, {lr: 0.2, state: y}]"));
  EXPECT_THAT(imported.warnings, IsEmpty());
}

Spec spec_with_points(const std::string& table) {
  Spec spec = must(with_file(formats::add_points, table, "repeats: 2")).spec;
  spec.command = {"p", "{id}", "{args}"};
  return spec;
}

TEST(Spellings, ReachTheCommandWhileTheValuesStayNumbers) {
  const Spec spec = spec_with_points("id;v\n007;3.10\n\"00123\";3.1\n12e45;0,5\n7;1e-3");
  const Spec on_agent = must(read_stored_spec(write_spec_for_agent(spec, false)));
  std::vector<std::string> commands;
  for (const TrialNumber trial : {0, 1, 2, 4, 6}) {
    commands.push_back(quote_words(expand_command(on_agent, spec.initial[trial / 2], {trial})));
  }

  EXPECT_THAT(commands, ElementsAre("p 007 --id=007 --v=3.10", "p 007 --id=007 --v=3.10",
                                    "p 00123 --id=00123 --v=3.1", "p 12e45 --id=12e45 --v=0.5",
                                    "p 7 --id=7 --v=1e-3"));
  EXPECT_EQ(parameter_text(on_agent, "id", 123, 2), "00123");
  EXPECT_EQ(params_text(spec, spec.initial[3]), R"({"id":7,"v":0.001})");
  EXPECT_EQ(write_spec(spec_from(write_spec_text(spec))), write_spec(spec));
}

TEST(Spellings, NeedANewAgentOnlyWhereTheyMayBeLabels) {
  EXPECT_THAT(required_features(spec_with_points("id\n007")), ElementsAre("spellings"));
  EXPECT_THAT(required_features(spec_with_points("id\n1e-3\n0.10")), IsEmpty());
}

TEST(Spellings, MayBeGainedOnResumeButNotChanged) {
  const Spec padded = spec_with_points("id\n007");
  const Spec of_first_release = must(read_stored_spec(write_spec_for_first_release(padded)));
  EXPECT_THAT(refused_changes(of_first_release, padded), IsEmpty());
  EXPECT_THAT(refused_changes(padded, spec_with_points("id\n07")),
              ElementsAre("spellings.id: was ['007'], is now ['07']"));
}

}  // namespace
}  // namespace tunemq
