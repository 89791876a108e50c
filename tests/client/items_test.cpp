#include <filesystem>
#include <ranges>

#include "client/items/prepared_items.hpp"
#include "schemas/base/text.hpp"
#include "tests/client/work_folder.hpp"

namespace tunemq {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Items : public WorkFolder {
 protected:
  /// Each item of the blob as its values with `|` between them, or else the failure alone.
  [[nodiscard]] std::vector<std::string> read(const std::string& keys,
                                              const ItemInput& input = {}) const {
    const auto prepared = prepare_items(spec_with("command: p\n" + keys), input);
    if (!prepared) return {prepared.failure().message};
    std::vector<std::string> texts;
    const std::string blob = must(io::read_file((*prepared)->file));
    for (std::size_t at = 0; at < blob.size();) {
      const std::size_t size = must(read_item_page_size(blob.substr(at, kItemPageHeaderBytes)));
      for (const Item& item : must(read_item_page(blob.substr(at + kItemPageHeaderBytes, size)))) {
        std::vector<std::string> values;
        for (const auto& [name, value] : item.params) values.push_back(format_value(value));
        texts.push_back(join(values, "|"));
      }
      at += kItemPageHeaderBytes + size;
    }
    EXPECT_EQ(std::ssize(texts), (*prepared)->count);
    return texts;
  }

  [[nodiscard]] std::vector<std::string> lines(const std::string& content,
                                               bool at_nul = false) const {
    write("list", content);
    return read("each: {f: list}", {.split_at_nul = at_nul});
  }
};

TEST_F(Items, ALineIsTextHoweverItsFileWasSaved) {
  for (const char* content : {"007\n a b \n# é\n",
                              "\xEF\xBB\xBF"
                              "007\r\n\r\n a b \r\n \t\r\n# é",
                              "007\r a b \r# é\r"}) {
    EXPECT_THAT(lines(content), ElementsAre("007", " a b ", "# é")) << content;
  }
  EXPECT_THAT(must(prepare_items(spec_with("{command: p, each: {f: list}}")))->warnings,
              ElementsAre(HasSubstr("list:2: the space at")));
  EXPECT_THAT(lines("a\nb\r\0\0 \0"s, true), ElementsAre("a\nb\r", " "));
}

TEST_F(Items, LinesSurviveTheEndsOfBlocksAndPages) {
  std::vector<std::string> expected;
  for (std::size_t size = 1; size < 700; ++size) expected.emplace_back(size, 'x');

  EXPECT_EQ(lines(join(expected, "\r\n")), expected);
}

TEST_F(Items, WhatCannotBeAWordIsRefusedByItsLine) {
  EXPECT_THAT(lines("a\n\nZ\xFCrich\n"),
              ElementsAre(HasSubstr("list:3: 'Z?rich' is not valid UTF-8")));
  EXPECT_THAT(lines("a\0b\0"s),
              ElementsAre(HasSubstr("list:1: this line has a NUL byte; give --null")));
  EXPECT_THAT(lines("\xFF\xFEx\0"s), ElementsAre(HasSubstr("is UTF-16")));
  EXPECT_THAT(lines("a\n" + std::string(300'000, 'x')),
              ElementsAre(HasSubstr("list:2: an item may have 127KiB")));
  EXPECT_THAT(lines("\r\n\n"), ElementsAre(HasSubstr("list: holds no item")));
  EXPECT_THAT(read("each: {f: absent}"), ElementsAre(HasSubstr("absent: No such file")));
}

TEST_F(Items, APatternGivesSortedPathsFromTheWorkingFolder) {
  for (const char* name : {"d/b.wav", "d/a [1].wav", "d/[e]/f/c.wav", "d/.git/x.wav", "d/x.txt"})
    write(name, "");

  EXPECT_THAT(read("glob: {f: 'd/*.wav'}"), ElementsAre("d/a [1].wav", "d/b.wav"));
  EXPECT_THAT(read("glob: {f: '**/*.{txt,wav}'}"),
              ElementsAre("d/[e]/f/c.wav", "d/a [1].wav", "d/b.wav", "d/x.txt"));
  EXPECT_THAT(read("glob: {f: '" + path("d/*.txt") + "'}"), ElementsAre(path("d/x.txt")));
  EXPECT_THAT(read("glob: {f: 'e/*.wav'}"),
              ElementsAre(HasSubstr("'e/*.wav': matches nothing in")));
  write("d/\xFF.txt", "");
  EXPECT_THAT(read("glob: {f: 'd/*.txt'}"), ElementsAre(HasSubstr("'d/?.txt' is not valid UTF-8")));
}

TEST_F(Items, AnyRangeGivesValuesAndSeveralGiveTheirProduct) {
  const std::vector<std::filesystem::path> paths{"a", "b"};
  write("values", "1.5\n\n[\"x\"]");

  EXPECT_THAT(
      read("each: {f: '-', n: '-'}", {.values = {{"f", paths}, {"n", std::views::iota(1, 3)}}}),
      ElementsAre("a|1", "a|2", "b|1", "b|2"));
  EXPECT_THAT(read("each: {f: '-'}", {.values = {{"f", {"one", 2}}}}), ElementsAre("one", "2"));
  EXPECT_THAT(read("each: {f: '-'}", {.values = {{"f", values_in_json_lines(path("values"))}}}),
              ElementsAre("1.5", R"(["x"])"));
  EXPECT_THAT(
      read("each: {f: '-'}", {.values = {{"f", std::filesystem::directory_iterator(path(""))}}}),
      ElementsAre(path("values")));
  EXPECT_THAT(read("", {.values = {{"f", paths}}}), ElementsAre(HasSubstr("which the spec lacks")));
  EXPECT_THAT(read("each: {n: '-'}\nworkers: '{n}'", {.values = {{"n", {1, 0}}}}),
              ElementsAre(HasSubstr("item 2: workers")));
}

TEST_F(Items, TooManyJobsAreRefusedWithoutReadingOn) {
  std::int64_t taken = 0;
  const ItemValues endless([&](const ItemValues::Visitor& visit) {
    while (true) visit(++taken);
  });
  const std::string keys = "each: {a: '-', b: '-'}\nparams: {x: {int: [1, 1000]}}";

  EXPECT_THAT(read(keys, {.values = {{"a", std::views::iota(0, 100)}, {"b", endless}}}),
              ElementsAre(HasSubstr("with 100000 jobs for each of its items, there are over")));
  EXPECT_EQ(taken, 21);
}

}  // namespace
}  // namespace tunemq
