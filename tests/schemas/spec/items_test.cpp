/// The keys and placeholders of a batch with items, and files of points that become items.

#include "schemas/spec/items.hpp"

#include "schemas/import/point_rows.hpp"
#include "schemas/spec/agent_features.hpp"
#include "schemas/spec/command_line.hpp"
#include "schemas/spec/spellings.hpp"
#include "tests/schemas/import/imports.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(ItemPlaceholders, GiveOneWordAndThePartsOfAPath) {
  const Spec spec = spec_from(
      "{command: 'p {f} {f:dir} {f:name} {f:stem}.flac {n:stem} {args}', each: {f: '-'}, params: "
      "{n: 1}}");
  const auto words = [&](const std::string& item) {
    return expand_command(spec, {{"n", 1}, {"f", item}}, {});
  };

  EXPECT_THAT(words("a b/{n}; c.tar.gz"),
              ElementsAre("p", "a b/{n}; c.tar.gz", "a b", "{n}; c.tar.gz", "{n}; c.tar.flac",
                          "{n:stem}", "--n=1", "--f=a b/{n}; c.tar.gz"));
  for (const auto& [item, parts] : std::map<std::string, std::vector<std::string>>{
           {"x", {".", "x", "x.flac"}},
           {"/x.y", {"/", "x.y", "x.flac"}},
           {"a.b//c/", {"a.b", "c", "c.flac"}},
           {"a/.profile", {"a", ".profile", ".profile.flac"}}}) {
    const auto all = words(item);
    EXPECT_EQ(std::vector(all.begin() + 2, all.begin() + 5), parts) << item;
  }
}

TEST(ItemKeys, RefuseWhatCannotWork) {
  expect_refusals("each: {f: list.txt}\n",
                  {{"command: p {f:ext}", "the parts of a path are name, stem and dir"},
                   {"command: p\nparams: {f: 1}", "each.f: `params` has this name already"},
                   {"command: p\nglob: {f: '*'}", "glob.f: `each` has this name already"},
                   {"command: p\nparams: {x: {uniform: [0, 1]}}",
                    "params.x: each item runs with the whole grid"},
                   {"command: p\nminimize: a\nsearch: tpe", "can only be grid"},
                   {"command: p\nparams: {x: [1, 2]}\ninitial: {x: 1}", "no set can go first"},
                   {"command: p\nminimize: a\nearly_stopping: hyperband", "auto, asha or median"},
                   {"command: p\nglob: {g: [a, b]}", "a list belongs under `params`"}});
}

TEST(ItemKeys, NeedANewAgentAndStayReadableForOldClients) {
  const Spec spec = spec_from("{command: 'p {f}', each: {f: '-'}, after: data, keep_stdout: true}");

  EXPECT_THAT(required_features(spec), ElementsAre("items", "inputs", "keep_stdout"));
  EXPECT_EQ(resolved(must(parse_spec(write_spec_for_first_release(spec))), "params"),
            yaml("{f: null}"));
}

TEST(Spellings, OfATrialComeBeforeThoseOfItsSpec) {
  const Spec spec = must(with_file(formats::add_points, "v\n3.1\n3.10", "repeats: 2")).spec;
  const Spelled second = spelled_in_initial(spec, 1);

  EXPECT_EQ(second, (Spelled{{"v", "3.10"}}));
  EXPECT_EQ(parameter_text(spec, "v", 3.1, 0, second), "3.10");
  EXPECT_EQ(parameter_text(spec, "v", 4.5, 0, second), "4.5");
}

struct ImportedRows {
  Spec spec;
  std::vector<Item> items;
  std::vector<std::string> warnings;
};

Result<ImportedRows> import_rows(const std::string& points, const std::string& keys = "") {
  const std::string text = "command: p\n" + keys;
  auto draft = must(formats::read_spec_draft({text, "s.yaml"}));
  if (auto done = formats::add_points({points, "f"}, draft); !done) return done.failure();
  ImportedRows imported{must(formats::validate_draft(draft, "s.yaml"))};
  if (!draft.rows) return invalid("the points are no items");
  const auto done = draft.rows->for_each(imported.warnings, [&](Item item) {
    imported.items.push_back(std::move(item));
    return Result<>();
  });
  if (!done) return done.failure();
  return imported;
}

TEST(PointRows, AreItemsOnceASpecCannotHoldThem) {
  // The last rows lie past those from which the layout of a table is judged.
  std::string table = "N;id\r\n";
  for (int row = 0; row < 20'000; ++row) table += "1;x\r\n";
  const auto rows = must(
      import_rows(table + "N;id\r\n\r\n2;007\r\n0,5;", "params: {n: {uniform: [0, 2]}, k: 5}"));

  EXPECT_THAT(rows.spec.columns, ElementsAre("n", "id"));
  EXPECT_EQ(resolved(rows.spec, "params"), yaml("{k: 5}"));
  ASSERT_EQ(rows.items.size(), 20'002U);
  EXPECT_EQ(Value(rows.items[20'000].params), yaml("{n: 2.0, id: 7}"));
  EXPECT_EQ(rows.items[20'000].spelled, (Spelled{{"id", "007"}}));
  EXPECT_EQ(Value(rows.items.back().params), yaml("{n: 0.5, id: null}"));
  EXPECT_THAT(rows.warnings, testing::Contains("f:20005: id: has no value, so null is passed"));
  EXPECT_THAT(refusal(import_rows(table + "1;x;y")), HasSubstr("f:20002: the row has 3 cells"));
}

TEST(PointRows, OfATableOfSetsAreItsParameters) {
  const auto imported =
      with_file(formats::add_points, "set,runs,trial_mean,deviation,mean,f\n0,2,0.5,0.1,3,'=a");

  EXPECT_EQ(resolved(must(imported).spec, "initial"), yaml("[{mean: 3, f: =a}]"));
}

TEST(PointRows, AreItemsBesideOthersAndMustFitTheirParameters) {
  const std::string keys = "each: {f: '-'}\nparams: {n: [1, 2]}";

  EXPECT_THAT(must(import_rows("{\"n\": 1}\n{\"n\": 2, \"tag\": [1]}", keys)).spec.columns,
              ElementsAre("n", "tag"));
  EXPECT_THAT(refusal(import_rows("n\n1\n3", keys)), HasSubstr("f:3: n: expected a value of"));
  EXPECT_THAT(refusal(import_rows("n,tag\n,a", keys)),
              HasSubstr("f:2: the parameter n needs a value"));
}

}  // namespace
}  // namespace tunemq
