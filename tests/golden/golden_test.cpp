/// study.msgpack is a list of frames, each request followed by its reply, as the Python package and
/// a broker exchanged them. test_golden.py holds Python to the same file.
#include <gmock/gmock.h>

#include <set>

#include "io/files/files.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/messages/blob_messages.hpp"
#include "schemas/messages/events.hpp"
#include "schemas/messages/requests.hpp"
#include "schemas/messages/wire.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "tests/support/printers.hpp"

namespace tunemq {
namespace {

struct Exchange {
  Envelope request;
  Envelope reply;
};

std::vector<Exchange> recorded(std::string_view type = "") {
  const List frames = must(unpack(must(io::read_file("tests/golden/study.msgpack")))).as<List>();
  const auto open = [&](std::size_t index) {
    return must(open_envelope(frames[index].as<Bytes>().data));
  };
  std::vector<Exchange> exchanges;
  for (std::size_t index = 0; index + 1 < frames.size(); index += 2) {
    if (type.empty() || open(index).type == type)
      exchanges.push_back({open(index), open(index + 1)});
  }
  return exchanges;
}

/// Every part of `golden` must be in `ours`, to the bit. Fields may have been added since.
void expect_within(const Value& golden, const Value& ours, const std::string& path) {
  if (golden.get_if<Map>() != nullptr && ours.get_if<Map>() != nullptr) {
    for (const auto& [key, part] : golden.as<Map>()) {
      const Value* found = ours.as<Map>().find(key);
      ASSERT_NE(found, nullptr) << path << " has lost " << key;
      expect_within(part, *found, std::string(path).append(".").append(key));
    }
  } else if (golden.get_if<List>() != nullptr && ours.get_if<List>() != nullptr) {
    ASSERT_EQ(golden.as<List>().size(), ours.as<List>().size()) << path;
    for (std::size_t index = 0; index < golden.as<List>().size(); ++index) {
      expect_within(golden.as<List>()[index], ours.as<List>()[index], path + "[]");
    }
  } else {
    EXPECT_EQ(pack(golden), pack(ours)) << path;
  }
}

/// Reads each request of this type and its reply into our structs, and writes them out again.
template <class Request>
std::size_t count_round_trips() {
  const std::vector<Exchange> exchanges = recorded(Request::kType);
  EXPECT_FALSE(exchanges.empty()) << Request::kType;
  for (const auto& [request, reply] : exchanges) {
    const auto read = must(decode<Request>(request.message.root()));
    const std::string frame = encode_message(read, request.id);
    expect_within(request.message.root().tree(), must(unpack(frame)), request.type);

    const auto answer = decode<typename Request::Reply>(read_reply(reply));
    expect_within(reply.message.root().tree(), must(unpack(encode_reply(reply.id, answer))),
                  request.type);
  }
  return exchanges.size();
}

template <class... Requests>
std::size_t count_all_round_trips() {
  return (count_round_trips<Requests>() + ...);
}

TEST(Golden, EveryFieldOfEveryMessageKeepsItsNameTypeAndValue) {
  using namespace request;
  const std::size_t checked =
      count_all_round_trips<Hello, blob_request::Find, blob_request::Put, blob_request::Get, Submit,
                            AddTrials, Ask, Tell, StopTrial, Control, GetStatus, GetSpec, GetFront,
                            GetErrors, GetTrials, ReadEvents>();

  EXPECT_EQ(checked, recorded().size());
}

TEST(Golden, TheSpecThatPythonWritesMeansWhatItsUserWrote) {
  const Spec spec =
      must(parse_spec(recorded("submit").at(0).request.message.root().find("spec")->tree()));

  ASSERT_EQ(spec.params.size(), 3U);
  EXPECT_EQ(spec.params[0].name, "opt.lr");
  EXPECT_TRUE(std::get<RealRange>(spec.params[0].domain).log);
  EXPECT_EQ(pack(std::get<Choice>(spec.params[2].domain).values), pack(List{1.0, 2, "é", Value()}));
  EXPECT_EQ(spec.seed, -(std::int64_t{1} << 40U));
}

TEST(Golden, EveryEventIsStillRead) {
  const auto page =
      must(decode<request::ReadEvents::Reply>(read_reply(recorded("events").at(0).reply)));

  ASSERT_FALSE(page.events.empty());
  for (const Map& fields : page.events) {
    expect_within(fields, must(unpack(event::write_entry(must(event::read_entry(pack(fields)))))),
                  "event");
  }
}

}  // namespace
}  // namespace tunemq
