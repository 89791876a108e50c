#include "agent/core/assignment_reader.hpp"

#include <fmt/format.h>

#include <optional>

#include "schemas/codec/codec.hpp"

namespace tunemq::agent {
namespace {

/// A struct of which every field was read that could be.
template <class T>
struct Salvaged {
  T part;
  std::optional<std::string> fault;  ///< That of the first field that could not.
};

template <class T>
Salvaged<T> salvage(const Node& map) {
  Salvaged<T> salvaged;
  auto read_field = [&]<class Member>(std::string_view key, Member& member) {
    const Node* node = map.find(key);
    if (node == nullptr) return;
    if (Result<Member> value = decode<Member>(*node)) {
      member = *std::move(value);
    } else if (!salvaged.fault) {
      salvaged.fault = fmt::format(
          "this agent cannot read what the broker sent for the trial, perhaps because it is older "
          "than the broker: {}: {}",
          key, value.failure().message);
    }
  };
  T::fields(salvaged.part, read_field);
  return salvaged;
}

/// Reads the fields of an Assignment.
class PartReader {
 public:
  PartReader(const Node& message, UnreadableParts& unreadable)
      : message_(message), fields_(message, mismatch_), unreadable_(unreadable) {}

  template <class T>
  void operator()(std::string_view key, T& member) {
    fields_(key, member);
  }
  void operator()(std::string_view key, std::vector<WantedWorker>& workers) {
    read_list(key, workers, &WantedWorker::worker, unreadable_.workers);
  }
  void operator()(std::string_view key, std::vector<Plan>& plans) {
    read_list(key, plans, &Plan::id, unreadable_.plans);
  }

  [[nodiscard]] Result<> outcome() const {
    return mismatch_.message.empty() ? Result<>() : invalid(mismatch_.message);
  }

 private:
  template <class T, class Key>
  void read_list(std::string_view key, std::vector<T>& parts, Key T::* id,
                 std::map<Key, std::string>& faults) {
    const Node* list = message_.find(key);
    if (list == nullptr || list->kind != Node::Kind::list) return fields_(key, parts);
    for (const Node* item = list->first(); item != list->next(); item = item->next()) {
      auto [part, fault] = salvage<T>(*item);
      if (part.*id == Key{}) mismatch_.message = fmt::format("{}: one has no id", key);
      if (fault) faults.emplace(part.*id, *std::move(fault));
      parts.push_back(std::move(part));
    }
  }

  const Node& message_;
  codec::Mismatch mismatch_;
  codec::FieldReader fields_;
  UnreadableParts& unreadable_;
};

}  // namespace

Result<ReceivedAssignment> read_assignment_in_parts(const Node& message) {
  if (auto whole = decode<Assignment>(message)) return ReceivedAssignment{*std::move(whole)};
  ReceivedAssignment received;
  PartReader reader{message, received.unreadable};
  Assignment::fields(received.assignment, reader);
  if (auto read = reader.outcome(); !read) return read.failure();
  return received;
}

}  // namespace tunemq::agent
