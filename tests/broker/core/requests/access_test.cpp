/// Which role may send which request.
#include "broker/core/requests/access.hpp"

#include "schemas/messages/wire.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::HasSubstr;

/// The types of the requests that the caller may send about the only experiment, in order.
std::string allowed_requests(const State& state, const Caller& caller) {
  std::string types;
  const auto check = [&]<class Request>(Request request) {
    if constexpr (std::same_as<Request, request::Submit>)
      request.spec = Map{{"name", "x"}, {"command", "true"}};
    if (authorize(state, caller, request)) types += std::string(Request::kType) + " ";
  };
  [&]<class... Requests>(const std::variant<Requests...>&) {
    (check(Requests{}), ...);
  }(request::Any());
  return types;
}

TEST(Access, EachRoleMaySendExactlyItsRequests) {
  Cluster cluster;
  cluster.submit("", {}, {"ann", Role::user});
  const std::string reads =
      "list agents status spec trials errors front importances stack events results latencies ";

  EXPECT_EQ(allowed_requests(cluster.state, {"a", Role::agent}), "hello input_files ");
  EXPECT_EQ(allowed_requests(cluster.state, {"r", Role::reader}),
            "hello " + reads + "sets input_files demand prunable ");
  EXPECT_EQ(allowed_requests(cluster.state, {"bob", Role::user}),
            "hello import " + reads + "sets input_files demand prunable ");
  EXPECT_EQ(allowed_requests(cluster.state, {"ann", Role::user}),
            "hello submit update control stop_trial add_trials ask tell import " + reads +
                "suggest sets input_files demand prunable ");
  EXPECT_EQ(allowed_requests(cluster.state, {"root", Role::admin}),
            "hello submit update control stop_trial add_trials ask tell drain import " + reads +
                "suggest sets input_files demand audit prunable ");
}

TEST(Access, ARefusalNamesTheOwnerAndAnExperimentWithoutOneIsEveryUsers) {
  Cluster cluster;
  cluster.submit("", {}, {"ann", Role::user});
  cluster.submit("name: old");

  EXPECT_THAT(
      authorize(cluster.state, {"bob", Role::user}, request::Control{"x"}).failure().message,
      HasSubstr("belongs to ann"));
  EXPECT_TRUE(authorize(cluster.state, {"bob", Role::user}, request::Control{"old"}));
}

TEST(Access, AReaderDoesNotSeeTheValuesOfEnv) {
  Value spec = Map{{"env", Map{{"TOKEN", "secret"}}}};

  hide_secrets_from({"r", Role::reader}, spec);

  EXPECT_EQ(spec, Value(Map{{"env", Map{{"TOKEN", "(hidden)"}}}}));
}

TEST(Wire, AnUnreadableRecordFailsOnlyItsWorker) {
  const auto held = [](const char* worker, const Map& record) {
    return Map{{"worker", worker}, {"records", List{record}}};
  };
  const Map message{{"v", kWireVersion},
                    {"type", Status::kType},
                    {"held", List{held("a", {{"type", "report"}, {"step", "one"}}),
                                  held("b", {{"type", "started"}})}}};

  const Status status = must(read_status(must(open_envelope(pack(message)))));

  EXPECT_THAT(std::get<WorkerEnded>(status.held.at(0).records.at(0)).error->message,
              HasSubstr("step"));
  EXPECT_TRUE(std::holds_alternative<WorkerStarted>(status.held.at(1).records.at(0)));
}

}  // namespace
}  // namespace tunemq::broker
