#include "tests/simulation/client_node.hpp"

#include "schemas/codec/codec.hpp"
#include "schemas/spec/spec_text.hpp"

namespace tunemq::simulation {
namespace {

using request::Action;

/// The longest pauses, in seconds, of a person between two commands and of a program.
constexpr double kPerson = 3;
constexpr double kProgram = 0.2;

std::string pick(World& world, const std::vector<std::string>& options) {
  return options[world.random.below(options.size())];
}

Value random_spec(World& world, const std::string& name) {
  const std::string search = "minimize: loss, params: {x: {uniform: [0, 1]}}, ";
  const std::string trials = search + "trials: " + std::to_string(world.between(1, 6)) + ", ";
  const std::string hyperband = trials + "search: random, early_stopping: {method: hyperband, ";
  const std::string kind = pick(
      world,
      {"params: {n: {int: [1, 30]}}", "params: {n: [1, 2, 3]}, retries: 1",
       trials + "search: {method: tpe, startup: 2}",
       trials + "search: random, repeats: 2, stop: {failures: 2}",
       trials + "search: random, early_stopping: {method: asha, max_step: 4, reduction: 2}",
       trials + "search: random, score: best, early_stopping: median, checkpoints: {keep_best: 1}",
       hyperband + "max_step: 4, reduction: 2}, retries: 1",
       hyperband + "max_step: 3, rungs: synchronous, brackets: sequential}",
       hyperband + "max_step: auto}", "each: {f: list}", "each: {f: list}, retries: 1",
       trials + "search: random, confirm: 3",
       "minimize: loss, trials: 5, search: {method: tpe, startup: 2}, retries: 1",
       search + "early_stopping: {method: pbt, max_step: 3, population: 3}"});
  const std::string needs =
      pick(world, {"", "", ", concurrency: 1", ", workers: 2", ", resources: {gpus: 0.5}",
                   ", resources: {cpus: 2}", ", resources: {cpus: 0.5}, priority: 1",
                   ", priority: 2, preempt: true", ", priority: 2, preempt: true, workers: 2"});
  const bool asks = kind.find("params") == std::string::npos && kind.starts_with("minimize");
  return *parse_value_text("{name: " + name + ", command: " + (asks ? "ask, " : "train, ") + kind +
                           needs + "}");
}

std::optional<ItemList> random_items(World& world, const Value& spec) {
  if (!spec.as<Map>().contains("each")) return std::nullopt;
  const std::string count = std::to_string(world.between(1, 12));
  return ItemList{{count, 0, count}, std::stoll(count)};
}

/// A spec with no command, whose trials the client evaluates.
Value random_study(World& world, const std::string& name) {
  const std::string kind =
      pick(world, {"search: random", "search: {method: tpe, startup: 2}, retries: 1",
                   "search: random, early_stopping: {method: asha, max_step: 4, reduction: 2}"});
  return *parse_value_text("{name: " + name +
                           ", minimize: loss, trials: 4, params: {x: {uniform: [0, 1]}}, " + kind +
                           "}");
}

}  // namespace

template <class Request, class Then>
void ClientNode::call(const Request& request, double pause, const Then& then) {
  frame_ = encode_message(request, ++request_id_);
  due_ = world_.within(pause);
  on_reply_ = [then](const Result<Document>& reply) {
    then(decode<typename Request::Reply>(reply));
  };
}

template <class Request>
void ClientNode::call_last(const Request& request) {
  call(request, kPerson, [](const auto& /*reply*/) {});
}

ClientNode::ClientNode(World& world, Checker& checker, std::string name)
    : world_(world), checker_(checker), name_(std::move(name)) {
  const bool studies = world.chance(0.12);
  const Value spec = studies ? random_study(world, name_) : random_spec(world, name_);
  call(request::Submit{.key = new_key(),
                       .spec = spec,
                       .fresh = world.chance(0.5),
                       .items = random_items(world, spec)},
       1, [this, studies, spec](const Result<request::Submit::Reply>& reply) {
         checker_.on_submitted(reply->status.id);
         studies ? ask() : steer(spec);
       });
}

void ClientNode::step() {
  for (const Packet& packet : world_.receive(name_)) {
    link_.on_heard(world_);
    Envelope envelope = *open_envelope(packet.frame);
    if (done() || envelope.id != request_id_) continue;
    std::exchange(on_reply_, nullptr)(read_reply(std::move(envelope)));
  }
  if (done() || world_.now() < due_) return;
  world_.send(name_, link_.broker(world_), frame_);
  due_ = world_.now() + Seconds{0.5};
}

std::string ClientNode::new_key() { return name_ + "-" + std::to_string(request_id_); }

void ClientNode::steer(const Value& spec) {
  const auto rerun = [&] {
    return world_.chance(0.5) ? request::Rerun::resume : request::Rerun::restart;
  };
  switch (world_.between(0, 15)) {
    case 0:
      return call_last(request::StopTrial{name_, 0});
    case 1:
      return call_last(request::Control{name_, Action::cancel});
    case 2:
      return call(request::Control{name_, Action::cancel}, kPerson, [this](const auto& /*reply*/) {
        call_last(request::Control{name_, Action::resume});
      });
    case 3:
      return call_last(request::Update{name_, {{"trials", world_.between(1, 8)}}});
    case 4:
      return call_last(
          request::Update{name_, {{"concurrency", world_.between(1, 2)}, {"retries", 2}}});
    case 5:
    case 6:
      return call_last(request::Submit{.key = new_key(),
                                       .spec = spec,
                                       .failed = rerun(),
                                       .unfinished = rerun(),
                                       .items = random_items(world_, spec)});
    case 7:
      return call_last(request::Control{name_, Action::remove});
    case 8:
      return call(request::Hello{}, kPerson, [this](const auto& /*reply*/) { export_events(); });
    case 9:
    case 10:
      if (spec.as<Map>().contains("each")) return;
      return call_last(request::Update{name_, {{"params.y", List{1, 2}}}});
    case 11:
      return call_last(request::Update{name_, {{"early_stopping", Map{{"method", "median"}}}}});
    case 12:
      return add_and_cancel(spec);
    default:
      return;
  }
}

void ClientNode::add_and_cancel(const Value& spec) {
  const Value* params = spec.as<Map>().find("params");
  if (params == nullptr || !params->as<Map>().contains("n")) return;
  call(request::AddTrials{new_key(), name_, std::vector(40, Params{{"n", 1}}), true}, kPerson,
       [this](const auto& /*reply*/) {
         call(request::Control{name_, Action::cancel}, kProgram, [this](const auto& /*reply*/) {
           call_last(request::Control{name_, Action::resume});
         });
       });
}

void ClientNode::ask() {
  call(request::Ask{new_key(), name_}, kProgram, [this](const Result<request::Ask::Reply>& reply) {
    if (reply->trial) tell(reply->trial->trial, Step{1});
  });
}

void ClientNode::tell(TrialNumber trial, Step step) {
  request::Tell told{new_key(),      name_, trial, step, {{"loss", true_loss(trial, step)}},
                     step == Step{3}};
  if (world_.chance(0.1)) told.error = TrialError{ErrorKind::exception, "", "by chance"};
  call(told, kProgram, [this, trial, step](const Result<request::Tell::Reply>& reply) {
    reply->verdict == Verdict::stop ? ask() : tell(trial, Step{step.value + 1});
  });
}

void ClientNode::export_events() {
  call(request::ReadEvents{name_, std::ssize(exported_)}, 0,
       [this](const Result<request::ReadEvents::Reply>& reply) {
         exported_.insert(exported_.end(), reply->events.begin(), reply->events.end());
         // A page that is not full ends where a commit ends.
         delete_and_import();
       });
}

void ClientNode::delete_and_import() {
  call(request::Control{name_, Action::remove}, kProgram, [this](const auto& /*reply*/) {
    // A submit or a delete that arrived after the import would rightly act once more.
    world_.drop_packets_from(name_);
    checker_.on_exported(ExperimentId{exported_.front().at("id").as<std::string>()},
                         std::ssize(exported_));
    for (const Map& event : exported_) {
      if (const Value* blob = event.find("blob"))
        world_.blobs.insert(blob->as<Map>().at("key").as<std::string>());
    }
    import_events();
  });
}

void ClientNode::import_events() {
  const auto middle = exported_.begin() + (std::ssize(exported_) / 2);
  const request::Import first{
      .key = name_ + "-import", .events = {exported_.begin(), middle}, .last = false};
  const request::Import second{.key = first.key, .events = {middle, exported_.end()}};
  call(first, kProgram, [this, second](const auto& /*reply*/) {
    call(second, kProgram, [this](const Result<request::Done>& reply) {
      if (reply) return call_last(request::Control{name_, Action::resume});
      require(reply.failure().message.ends_with("import again"), "a repeated import was refused");
      import_events();
    });
  });
}

}  // namespace tunemq::simulation
