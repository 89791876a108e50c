/// Samplers in a space that has been amended, or that trials ask for while they run.
#include <gmock/gmock.h>

#include <set>

#include "search/space/random.hpp"
#include "tests/search/searching.hpp"

namespace tunemq::search {
namespace {

/// A study of `spec` that takes over the sets of an earlier revision.
Study amended(const Study& before, const Spec& spec) {
  Study study(spec);
  study.sets = before.sets;
  for (Observation& set : study.sets) {
    set.earlier_revision = true;
    study.sampler->observe(set);
  }
  return study;
}

Parameter asked(std::string name, Domain domain) {
  return {.name = std::move(name), .domain = std::move(domain), .asked = true};
}

/// Completes a set after `program` has made of the proposal what the trial really asked for.
Judge asking(std::function<Params(const Params&)> program,
             std::function<double(const Params&)> loss) {
  return [program = std::move(program), loss = std::move(loss)](Observation& set) {
    set.proposed = set.params;
    set.params = program(set.proposed);
    scoring(loss)(set);
  };
}

double no_loss(const Params& /*params*/) { return 0; }

class ChangingSpace : public testing::TestWithParam<SearchMethod> {
 protected:
  static Spec spec(Space space) { return spec_of(GetParam(), std::move(space)); }
};

TEST_P(ChangingSpace, RunsOnlyTheNewSetsOfAFiniteSpace) {
  Study before(spec({{"a", IntRange{1, 4}}, {"b", Choice{{16, 32}}}}));
  before.run(99, scoring(no_loss));
  ASSERT_EQ(before.sampler->sets_left(), 0);

  Study study = amended(before, spec({{"a", IntRange{3, 5}}, {"b", Choice{{32, 64}}}}));
  EXPECT_EQ(study.sampler->sets_left(), 4);
  EXPECT_EQ(study.run(99, scoring(no_loss)).sets.size(), 8 + 4);
  EXPECT_EQ(study.share(4, [](const Params& p) { return p.at("a") == 5 || p.at("b") == 64; }), 1);
}

TEST_P(ChangingSpace, CountsNoSetAsTriedThatHadOtherParameters) {
  Study before(spec({{"a", IntRange{1, 2}}, {"b", IntRange{1, 2}}}));
  before.run(99, scoring(no_loss));

  EXPECT_EQ(amended(before, spec({{"a", IntRange{1, 2}}})).sampler->sets_left(), 2);
  const Space more{{"a", IntRange{1, 2}}, {"b", IntRange{1, 2}}, asked("c", IntRange{1, 2})};
  EXPECT_EQ(amended(before, spec(more)).sampler->sets_left(), 8);
}

TEST_P(ChangingSpace, CountsWhatIsLeftOfMillionsOfSetsWhateverRepeatsOrLiesOutside) {
  Study study(spec({{"a", IntRange{1, 3000}}, {"b", IntRange{2, 6000, false, 2}}}));
  for (const int b : {2, 2, 3, 4, 7000}) study.try_one(leave_pending, {{"a", 1}, {"b", b}});
  study.sampler->observe({-1, {{"a", 5}, {"b", 2}}});

  EXPECT_EQ(study.sampler->sets_left(), 9'000'000 - 2);
}

TEST_P(ChangingSpace, UsesUpEveryValueOfAParameterThatATrialDidNotAskFor) {
  Space space{asked("branch", IntRange{0, 7})};
  for (int branch = 0; branch < 8; ++branch) {
    space.push_back(asked(std::to_string(branch), IntRange{1, 4}));
  }
  Study study(spec(space));
  const auto program = [](const Params& proposal) {
    const std::string name = std::to_string(proposal.at("branch").as<std::int64_t>());
    return Params{{"branch", proposal.at("branch")}, {name, proposal.at(name)}};
  };
  study.run(1, asking(program, no_loss));
  EXPECT_EQ(study.sampler->sets_left(), 31 * (1 << 14));
  study.run(99, asking(program, no_loss));

  std::set<std::string> distinct;
  for (const Params& params : study.params()) distinct.insert(to_json(params));
  EXPECT_EQ(study.sets.size(), 32);
  EXPECT_EQ(distinct.size(), 32);
}

TEST_P(ChangingSpace, EndsAlthoughTrialsFailEarlyOrGetOtherValuesThanProposed) {
  const Space space{asked("a", IntRange{1, 3}), asked("b", IntRange{1, 3})};
  const auto capped = [](const Params& p) { return Params{{"a", p.at("a")}, {"b", 1}}; };
  EXPECT_LE(Study(spec(space)).run(99, asking(capped, no_loss)).sets.size(), 9);

  const auto crash = [](Observation& set) {
    set.proposed = std::exchange(set.params, {});
    set.outcome = Outcome::failed;
  };
  EXPECT_EQ(Study(spec(space)).run(99, crash).sets.size(), 9);
}

INSTANTIATE_TEST_SUITE_P(Samplers, ChangingSpace,
                         testing::Values(SearchMethod::grid, SearchMethod::random,
                                         SearchMethod::sobol, SearchMethod::lhs, SearchMethod::tpe,
                                         SearchMethod::gp, SearchMethod::cmaes,
                                         SearchMethod::nsga2),
                         testing::PrintToStringParamName());

TEST(AskingGrid, RunsAValueThatFailsBeforeItAsksOnlyOnce) {
  Study study(spec_of(SearchMethod::grid, {{"x", IntRange{1, 2}}, asked("a", IntRange{1, 5})}));
  study.run(99, [](Observation& set) {
    set.proposed = {{"a", set.params.at("a")}};
    scoring(no_loss)(set);
    if (set.params.at("x") == 2) return;
    set.params.erase("a");
    set.outcome = Outcome::failed;
  });

  EXPECT_EQ(study.sets.size(), 1 + 5);
}

class AmendedLearner : public ChangingSpace {};

TEST_P(AmendedLearner, GoesOnFromWhatItLearntBeforeAnyKindOfChange) {
  const Space old{{"x", RealRange{}},
                  {"y", RealRange{}},
                  {"size", Choice{{8, 16, 32}}},
                  {"kind", Choice{{"a", "b", "c"}}}};
  Study before(spec_of(SearchMethod::random, old));
  before.run(80, scoring(bowl));
  const Parameter& y = old[1];
  const std::vector<Space> changes{
      {{"x", RealRange{0.5, 1.5}}, y, old[2], old[3]},
      {{"x", RealRange{0.7, 0.9}}, y, old[2], old[3]},
      {old[0], y, {"size", Choice{{32, 64}}}, {"kind", Choice{{"c", "d"}}}},
      {old[0], y},
      {old[0], y, old[2], old[3], {"new", RealRange{}}}};
  const int trials = GetParam() == SearchMethod::gp ? 8 : 30;
  for (const Space& space : changes) {
    Study study = amended(before, spec(space));
    study.run(trials, scoring(bowl));

    // Chance would put two fifths of the trials there.
    EXPECT_GT(
        study.share(trials, [](const Params& p) { return std::abs(number(p, "y") - 0.3) < 0.2; }),
        0.6);
  }
}

INSTANTIATE_TEST_SUITE_P(Samplers, AmendedLearner,
                         testing::Values(SearchMethod::tpe, SearchMethod::gp, SearchMethod::cmaes,
                                         SearchMethod::nsga2),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tunemq::search
