#include "search/space/asking.hpp"

#include <gmock/gmock.h>

#include "schemas/spec/asked.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::search {
namespace {

Value answer(const Value& proposed, const Domain& drawn_from, const Domain& asked) {
  const Proposal proposal{"x", proposed, write_domain(drawn_from)};
  return answer_ask("x", asked, &proposal, 1);
}

/// Null if `known` spans `asked` already.
Value widened(const Domain& known, const Domain& asked) {
  const auto wider = widen_to_span(known, asked);
  if (!wider) return {};
  EXPECT_FALSE(widen_to_span(*wider, asked));
  return write_domain(*wider);
}

TEST(Asking, GivesTheProposedValueInTheDomainsOwnType) {
  EXPECT_EQ(answer(0.3, RealRange{0, 1}, RealRange{0.1, 0.5, true}), Value(0.3));
  EXPECT_EQ(answer(2.0, RealRange{0, 9}, IntRange{1, 3}), Value(2));
  EXPECT_EQ(answer(2, IntRange{0, 9}, RealRange{1, 3}), Value(2.0));
  EXPECT_EQ(answer("b", Choice{{"a", "b"}}, Choice{{"b", "c"}}), Value("b"));
}

TEST(Asking, GivesAFixedValueEvenOutsideTheDomain) {
  const Proposal fixed{"x", 7};
  EXPECT_EQ(answer_ask("x", RealRange{}, &fixed, 1), Value(7));
}

TEST(Asking, KeepsTheQuantileWhereTheBoundsDiffer) {
  EXPECT_EQ(answer(7.5, RealRange{0, 10}, RealRange{0, 2}), Value(1.5));
  EXPECT_EQ(answer(10, IntRange{1, 10}, IntRange{1, 3}), Value(3));
  EXPECT_NEAR(answer(0.1, RealRange{0.01, 1, true}, RealRange{2, 4}).as<double>(), 3, 1e-9);
}

TEST(Asking, OtherwiseDrawsByTheSeedAndTheName) {
  const auto draw = [](std::string_view name, int seed) {
    return answer_ask(name, RealRange{}, nullptr, seed);
  };
  EXPECT_EQ(draw("a", 1), draw("a", 1));
  EXPECT_NE(draw("a", 1), draw("a", 2));
  EXPECT_NE(draw("a", 1), draw("b", 1));
  EXPECT_THAT(answer(3, Choice{{2, 3}}, Choice{{2, 4}}), testing::AnyOf(Value(2), Value(4)));
}

TEST(Asking, WidensADomainJustEnoughToHoldBoth) {
  EXPECT_EQ(widened(RealRange{0, 1}, RealRange{0.2, 0.5, false, 0.1}), Value());
  EXPECT_EQ(widened(RealRange{0, 1}, RealRange{0.5, 2}), write_domain(RealRange{0, 2}));
  EXPECT_EQ(widened(RealRange{0, 1, false, 0.2}, RealRange{0.3, 2, false, 0.1}),
            write_domain(RealRange{0, 2, false, 0.1}));
  EXPECT_EQ(widened(IntRange{0, 8, false, 4}, IntRange{2, 10, false, 4}),
            write_domain(IntRange{0, 10, false, 2}));
  EXPECT_EQ(widened(Choice{{"a", "b"}}, Constant{"b"}), Value());
  EXPECT_EQ(widened(Constant{"a"}, Choice{{"c", "a"}}), write_domain(Choice{{"a", "c"}}));
  EXPECT_EQ(widened(Choice{{1, 2}, {4, 0}}, Choice{{2, 3}}),
            write_domain(Choice{{1, 2, 3}, {4, 2, 2}}));
  EXPECT_EQ(widened(Normal{0, 1}, Normal{8, 1}), write_domain(Normal{4, 2}));
  EXPECT_EQ(widened(RealRange{0, 9}, IntRange{1, 2}), write_domain(IntRange{1, 2}));
}

}  // namespace
}  // namespace tunemq::search
