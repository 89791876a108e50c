/// What changes while an experiment runs: asked parameters, attributes and added sets.

#include "schemas/spec/asked.hpp"

#include "schemas/base/limits.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/metrics.hpp"
#include "tests/schemas/specs.hpp"

namespace tunemq {
namespace {

using testing::HasSubstr;

Value asked_form(const Value& domain) { return write_domain(must(read_asked_domain("x", domain))); }

TEST(AskedDomain, HasOneFormHoweverItWasWritten) {
  EXPECT_EQ(asked_form("loguniform(1e-5,1)"), yaml("{loguniform: [1e-5, 1.0]}"));
  EXPECT_EQ(asked_form(yaml("{LogUniform: ['1e-5', 1]}")), yaml("{loguniform: [1e-5, 1.0]}"));
  EXPECT_EQ(asked_form("adam,sgd"), asked_form(yaml("{choice: [adam, sgd], weights: [2, 2]}")));
  EXPECT_EQ(asked_form(yaml("{uniform: [1, 1.0]}")), yaml("{value: 1.0}"));
  for (const char* text : {"{int: [0, 10], step: 5}", "{value: 'a,b'}", "{normal: [0.0, 1.0]}"}) {
    EXPECT_EQ(asked_form(yaml(text)), yaml(text));
  }
}

TEST(AskedDomain, ABadOneIsRefusedByItsName) {
  EXPECT_THAT(refusal(read_asked_domain("lr", "loguniform(0,1)")),
              HasSubstr("lr: loguniform needs bounds above 0"));
  EXPECT_THAT(refusal(read_asked_domain("lr", "uniform(0,1")), HasSubstr("lr: the bracket"));
  EXPECT_THAT(refusal(read_asked_domain("lr", yaml("{int: [0, 1], when: {a: 1}}"))),
              HasSubstr("lr.when: has a meaning only in a spec"));
  EXPECT_THAT(refusal(read_asked_domain("a=b", 1)), HasSubstr("cannot hold braces or '='"));
}

TEST(AskedDomain, WhatIsAcceptedIsAcceptedAgainInItsLongForm) {
  Value deep = 1;
  for (std::size_t level = 0; level <= limits::kSpecNesting; ++level, deep = List(1, deep)) {
    if (const auto domain = read_asked_domain("x", List{deep, 2})) {
      EXPECT_TRUE(read_asked_domain("x", write_domain(*domain))) << level;
    }
  }
}

TEST(Attrs, StayAsTheyWereIfMoreWouldPassALimit) {
  Map attrs{{"note", "a"}};
  must(merge_attrs(attrs, {{"note", "b"}, {"tags", List{1, 2}}}));
  const Map expected{{"note", "b"}, {"tags", List{1, 2}}};
  Value deep;
  for (std::size_t level = 0; level < limits::kSpecNesting; ++level) deep = List(1, deep);
  Map many;
  while (many.size() < limits::kAttrs) many.append(std::to_string(many.size()), 1);

  for (const Map& added : {Map{{"note", std::string(limits::kAttrBytes, 'x')}}, Map{{"", 1}},
                           Map{{"note", "\xFF"}}, Map{{"deep", deep}}, many}) {
    EXPECT_FALSE(merge_attrs(attrs, added));
    EXPECT_EQ(attrs, expected);
  }
}

TEST(AddedParams, MayLieOutsideTheSpaceButKeepItsTypes) {
  const Space space =
      spec_from(
          "{command: p, params: {lr: {uniform: [0, 1]}, n: {int: [1, 4], was: 9}, opt: [adam, sgd],"
          " size: [16, 32], epochs: 27}}")
          .params;
  const auto check = [&](const std::string& text) {
    return check_added_params(space, yaml(text).as<Map>());
  };

  const Params params = must(check("{extra: x, size: '64', opt: lion, lr: 3}"));
  EXPECT_EQ(Value(params), yaml("{lr: 3.0, n: 9, opt: lion, size: 64, epochs: 27, extra: x}"));
  EXPECT_EQ((params.end() - 1)->first, "extra");
  EXPECT_THAT(refusal(check("{lr: fast, opt: sgd, size: 1}")), HasSubstr("lr: expected a number"));
  EXPECT_THAT(refusal(check("{lr: 1, n: 1.5, opt: sgd, size: 1}")),
              HasSubstr("n: expected a whole"));
  EXPECT_THAT(refusal(check("{lr: 1, opt: 3, size: 1}")), HasSubstr("opt: expected a value like"));
  EXPECT_THAT(refusal(check("{lr: 1, size: 1, otp: sgd}")),
              HasSubstr("'otp' is unknown; did you mean 'opt'?"));
  EXPECT_THAT(refusal(check("{lr: 1, size: 1}")), HasSubstr("opt needs a value"));
}

TEST(SearchKeys, HaveTheirDefaultsAndRules) {
  const std::string head = "command: p\nminimize: loss\n";
  const Spec automatic = spec_from(head + "early_stopping: auto\ncost: epochs");
  const Spec from_one = spec_from(head + "early_stopping: {method: auto, min_step: 1}");

  EXPECT_EQ(automatic.early_stopping->min_step, std::nullopt);
  EXPECT_EQ(must(change_spec(from_one, {{"trials", 5}})).early_stopping->min_step, Step{1});
  EXPECT_THAT(recorded_metrics(automatic), testing::ElementsAre("loss", "epochs"));
  EXPECT_EQ(spec_from(head + "params: {x: {uniform: [1, 2], was: 0}}").params[0].was, Value(0.0));
  EXPECT_EQ(spec_from(head + "initial: {asked: 1}").initial.at(0), (Params{{"asked", 1}}));
  expect_refusals(head,
                  {{"early_stopping: {method: auto, reduction: 2}", "does not apply"},
                   {"early_stopping: {mutate: lr}", "applies only to the method pbt"},
                   {"params: {lr: [1, 2]}\nearly_stopping: {method: pbt, max_step: 4, mutate: lt}",
                    "did you mean 'lr'?"},
                   {"params: {x: {int: [1, 2], was: a}}", "params.x.was: expected a whole number"},
                   {"cost: 100", "a budget is `stop.time`"},
                   {"name: a\nafter: [b, a]", "'a' would wait for itself"}});
}

TEST(SearchKeys, ReachEarlierReleasesAsTheNearestThatTheyKnow) {
  const Spec spec = spec_from(
      "{command: p, minimize: loss, cost: epochs, confirm: 2, early_stopping: auto, preempt: true,"
      " params: {x: {choice: [1, 2], was: 1}}}");
  const Spec nearest = spec_from(
      "{command: p, minimize: loss, metrics: epochs, early_stopping: {min_step: auto}, params: {x: "
      "[1, 2]}}");
  const Value sent = write_spec_for_second_release(spec);

  EXPECT_EQ(write_spec(must(parse_spec(sent))), write_spec(nearest));
  for (const char* key : {"cost", "confirm", "preempt", "keep_stdout"})
    EXPECT_FALSE(sent.as<Map>().contains(key)) << key;
}

}  // namespace
}  // namespace tunemq
