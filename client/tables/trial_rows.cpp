#include "client/tables/trial_rows.hpp"

#include <fstream>
#include <sstream>

#include "io/files/files.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/items.hpp"
#include "tunemq/errors.hpp"

namespace tunemq {
namespace {

constexpr std::size_t kRowBytesInMemory = std::size_t{4} << 20U;

void check_rows_file(const std::iostream& stream) {
  if (!stream) throw_failure(io::system_failure("cannot keep the trials in a file under $TMPDIR"));
}

}  // namespace

ParameterNames::ParameterNames(const Spec& spec)
    : names_(item_names(spec)), known_(names_.begin(), names_.end()) {
  for (const Parameter& parameter : spec.params) {
    names_.push_back(parameter.name);
    known_.insert(parameter.name);
    if (const auto* constant = std::get_if<Constant>(&parameter.domain)) {
      constants_.emplace(parameter.name, constant->value);
    }
  }
}

void ParameterNames::add(const Params& params) {
  for (const auto& [name, value] : params) {
    if (known_.insert(name).second) names_.push_back(name);
    const auto constant = constants_.find(name);
    if (constant != constants_.end() && constant->second != value) constants_.erase(constant);
  }
}

std::vector<std::string> ParameterNames::varying() const {
  std::vector<std::string> names = names_;
  std::erase_if(names, [&](const std::string& name) { return constants_.contains(name); });
  return names;
}

TrialRows::TrialRows(Spec spec)
    : spec_(std::move(spec)),
      contents_{ParameterNames{spec_}},
      records_(std::make_unique<std::stringstream>()) {}

TrialRows::~TrialRows() = default;

void TrialRows::add(const TrialRecord& trial) {
  contents_.parameters.add(trial.params);
  for (const auto& [name, value] : trial.metrics) contents_.metrics.insert(name);
  if (trial.attrs) {
    for (const auto& [name, value] : *trial.attrs) contents_.attrs.insert(name);
  }
  contents_.has_reasons = contents_.has_reasons || trial.reason;
  contents_.has_sets = contents_.has_sets || trial.set;
  contents_.has_origins = contents_.has_origins || trial.origin;
  contents_.has_revisions = contents_.has_revisions || trial.revision > 1;

  const std::string record = encode(trial);
  *records_ << std::to_string(record.size()) << ' ' << record;
  check_rows_file(*records_);
  ++count_;
  const bool was_in_memory = bytes_ <= kRowBytesInMemory;
  bytes_ += record.size();
  if (was_in_memory && bytes_ > kRowBytesInMemory) move_to_file();
}

void TrialRows::move_to_file() {
  // The folder goes at once and the open file stays, so nothing is left if the program is killed.
  const auto folder = value_or_throw(io::TemporaryFolder::make());
  auto file = std::make_unique<std::fstream>(
      folder.path() + "/trials", std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  *file << records_->rdbuf();
  check_rows_file(*file);
  records_ = std::move(file);
}

void TrialRows::for_each(const std::function<void(const TrialRecord&)>& visit) const {
  records_->seekg(0);
  for (std::int64_t index = 0; index < count_; ++index) {
    std::size_t size = 0;
    (*records_ >> size).ignore();
    std::string record(size, '\0');
    records_->read(record.data(), std::ssize(record));
    check_rows_file(*records_);
    visit(value_or_throw(decode<TrialRecord>(Document::parse_trusted(std::move(record)).root())));
  }
}

}  // namespace tunemq
