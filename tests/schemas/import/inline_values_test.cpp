#include "schemas/import/inline_values.hpp"

#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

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

TEST(InlineParameters, NameTheNumbersWhoseSpellingIsUnusual) {
  for (const char* text :
       {"007,3.10,12e45,5,a", "choice(007, 3.10, 12e45, weights=[01,2,3])", "[007, 3.10, 12e45]"}) {
    EXPECT_THAT(formats::inline_spellings(text), ElementsAre("007", "3.10", "12e45")) << text;
  }
  EXPECT_THAT(formats::inline_spellings("loguniform(1e-3,0.10)"), IsEmpty());
}

TEST(InlineParameters, KeepApartTwoVersionsThatAreOneNumber) {
  EXPECT_EQ(must(formats::read_inline_parameter("3.1,3.10")), yaml("[3.1, '3.10']"));
  EXPECT_THAT(formats::inline_spellings("3.1,3.10"), IsEmpty());
}

}  // namespace
}  // namespace tunemq
