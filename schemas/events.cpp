#include "schemas/events.hpp"

#include "schemas/codec.hpp"

namespace tunemq::event {
namespace {

struct Stamp {
  std::int64_t seq = 0;
  Seconds time{};
  std::int64_t format = kJournalFormat;

  static void fields(auto& self, auto& field) {
    field("seq", self.seq);
    field("time", self.time);
    field("format", self.format);
  }
};

}  // namespace

std::optional<TrialNumber> trial_of(const Change& change) {
  return std::visit(
      [](const auto& one) -> std::optional<TrialNumber> {
        if constexpr (requires { one.trial; }) return one.trial;
        return std::nullopt;
      },
      change);
}

Value write_entry(const Entry& entry) {
  return std::visit(
      [&]<class T>(const T& change) {
        return Codec<T>::write(
            change, {{"seq", entry.seq}, {"type", T::kType}, {"time", entry.time.count()}});
      },
      entry.change);
}

Result<Entry> read_entry(const Value& value) {
  const auto stamp = from_value<Stamp>(value);
  if (!stamp) return stamp.failure();
  if (stamp->format > kJournalFormat) {
    return invalid("its journal has format " + std::to_string(stamp->format) +
                   ", and this tunemq reads up to format " + std::to_string(kJournalFormat) +
                   "; use a newer tunemq");
  }
  Entry entry{stamp->seq, stamp->time};
  if (auto read = Codec<Change>::read(value, entry.change); !read) return read.failure();
  return entry;
}

}  // namespace tunemq::event
