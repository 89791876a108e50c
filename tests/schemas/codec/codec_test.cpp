#include "schemas/codec/codec.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "schemas/base/text.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/messages/agent_messages.hpp"
#include "schemas/messages/wire.hpp"
#include "search/space/random.hpp"
#include "tests/support/printers.hpp"

namespace tunemq {
namespace {

using testing::HasSubstr;

Value random_value(search::Random& random, int depth) {
  switch (random.below(depth == 0 ? 5 : 7)) {
    case 0:
      return {};
    case 1:
      return random.below(2) == 0;
    case 2:
      return static_cast<std::int64_t>(random.bits()) >> random.below(64);
    case 3:
      return std::round(random.normal() * 8) * std::exp2(std::round(random.normal() * 30));
    case 4:
      return std::string(random.below(300), '"');
    case 5:
      return List{random_value(random, depth - 1), random_value(random, depth - 1)};
    default:
      return Map{{"b", random_value(random, depth - 1)}, {"a", random_value(random, depth - 1)}};
  }
}

TEST(Codec, AnyValueSurvivesMessagePackAndJson) {
  search::Random random{1};
  for (int round = 0; round < 500; ++round) {
    const Value value = random_value(random, 4);
    ASSERT_EQ(must(unpack(pack(value))), value);
    ASSERT_EQ(must(parse_json(to_json(value))), value);
  }
}

TEST(Codec, AWholeFloatStaysAFloat) {
  EXPECT_EQ(must(unpack(pack(1.0))), Value(1.0));
  EXPECT_NE(Value(1), Value(1.0));
  EXPECT_EQ(format_float(1), "1.0");
  EXPECT_EQ(format_float(1e-5), "1e-05");
  EXPECT_EQ(format_float(0.0001), "0.0001");
}

TEST(Codec, RefusesMalformedMessagePackWithoutAllocatingForIt) {
  EXPECT_THAT(unpack("\xdd\xff\xff\xff\xff").failure().message, HasSubstr("cut short"));
  EXPECT_THAT(unpack("\x01\x01").failure().message, HasSubstr("follow the end"));
  EXPECT_THAT(unpack("\x81\x01\x01").failure().message, HasSubstr("not text"));
  EXPECT_THAT(unpack("\x81\x81\xa1k\x01\x01").failure().message, HasSubstr("not text"));
  EXPECT_THAT(unpack(std::string(1000, '\x91')).failure().message, HasSubstr("nested"));
  EXPECT_FALSE(unpack(""));
}

TEST(Value, GivesAnIntegerAsAFloatAndNamesAMissingKey) {
  Map map{{"n", 3}};
  EXPECT_EQ(map.at("n").as<double>(), 3.0);
  *map.find("n")->get_if<std::int64_t>() = 4;
  EXPECT_EQ(map.at("n").as<double>(), 4.0);
  EXPECT_NE(map.at("n"), Value(4.0));
  EXPECT_THAT([&] { std::ignore = map.at("lr"); },
              testing::ThrowsMessage<std::out_of_range>(testing::HasSubstr("'lr'")));
}

TEST(Codec, WritesARecordAsStrictJson) {
  const TrialRecord record{.trial = 7, .metrics = {{"loss", std::nan("")}}, .step = Step{27}};
  EXPECT_EQ(
      to_json(to_value(record)),
      R"({"trial":7,"state":"waiting","params":{},"score":null,"metrics":{"loss":null},)"
      R"("step":27,"attempts":0,"agent":null,"seconds":0.0,"error":null,"seed":0,"revision":1})");
}

TEST(Json, IsLaidOutEscapedAndMadeValid) {
  const Map fields{{"a\"b", List{1e-5, 1e16, "é\n\xff"}}, {"none", Map{}}, {"empty", List{}}};
  EXPECT_EQ(to_json(fields), R"({"a\"b":[1.0e-05,1.0e+16,"é\n�"],"none":{},"empty":[]})");
  EXPECT_EQ(to_json(Map{{"a", List{true}}, {"b", Map{}}}, 2),
            "{\n  \"a\": [\n    true\n  ],\n  \"b\": {}\n}");
}

TEST(Codec, IgnoresUnknownKeysAndNamesAWrongOne) {
  EXPECT_EQ(must(from_value<Demand>(Map{{"gpus", 0.15}, {"later", 1}})).gpus, Amount{1500});
  EXPECT_EQ(from_value<TrialDetail>(Map{{"record", Map{{"trial", "x"}}}}).failure().message,
            "record: trial: expected an integer, got text");
}

TEST(Codec, WritesMapsOfAnySizeAsTheirTreesAre) {
  for (const int size : {0, 15, 16, 70'000}) {
    Metrics metrics;
    for (int index = 0; index < size; ++index) metrics[std::to_string(index)] = index;
    Map tree;
    for (const auto& [name, value] : metrics) tree.append(name, value);
    EXPECT_EQ(encode(Report{Step{1}, metrics}), pack(Map{{"step", 1}, {"metrics", tree}})) << size;
  }
}

TEST(Codec, ReadsFieldsInAnyOrder) {
  const auto blob = must(from_value<BlobRef>(Map{{"sha256", "ab"}, {"size", 3}, {"key", "k"}}));
  EXPECT_EQ(blob.key + blob.sha256 + std::to_string(blob.size), "kab3");
}

TEST(MessagePack, SplitsValuesAndKeepsADamagedRest) {
  const std::string first = pack(Map{{"a", List{1, "x"}}});
  const std::string run = first + pack(7) + first.substr(0, 4);
  EXPECT_THAT(split_packed(run), testing::ElementsAre(first, pack(7), first.substr(0, 4)));
}

TEST(Wire, CarriesAStatusWithItsRecords) {
  const Status sent{.held = {{.records = {WorkerStarted{}, WorkerEnded{Ending::paused}}}}};
  const Status read = must(read_status(must(open_envelope(encode_message(sent)))));
  EXPECT_EQ(std::get<WorkerEnded>(read.held.at(0).records.at(1)).ending, Ending::paused);
}

TEST(Wire, RefusesAnotherFormatByName) {
  EXPECT_THAT(open_envelope(pack(Map{{"v", 99}})).failure().message, HasSubstr("format 99"));
}

}  // namespace
}  // namespace tunemq
