/// A user, who submits an experiment and then does one of several things with it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/simulation/checker.hpp"

namespace tunemq::simulation {

/// Has one request out at a time, and sends it again and again until it is answered.
class ClientNode {
 public:
  ClientNode(World& world, Checker& checker, std::string name);
  ClientNode(const ClientNode&) = delete;
  ClientNode& operator=(const ClientNode&) = delete;

  void step();
  [[nodiscard]] bool done() const { return !on_reply_; }

 private:
  /// Sends `request` within `pause` seconds, and calls `then` with the Result of its reply.
  template <class Request, class Then>
  void call(const Request& request, double pause, const Then& then);
  template <class Request>
  void call_last(const Request& request);

  void steer(const Value& spec);
  /// Adds many sets, cancels the experiment and resumes it, which takes several turns.
  void add_and_cancel(const Value& spec);
  void ask();
  void tell(TrialNumber trial, Step step);
  /// Exports the experiment, deletes it, imports it in two pages and resumes it.
  void export_events();
  void delete_and_import();
  void import_events();
  std::string new_key();

  World& world_;
  Checker& checker_;
  std::string name_;
  Link link_;
  std::int64_t request_id_ = 0;
  std::string frame_;
  std::function<void(const Result<Document>&)> on_reply_;
  Seconds due_{};
  std::vector<Map> exported_;
};

}  // namespace tunemq::simulation
