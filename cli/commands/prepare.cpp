/// `tunemq prepare` works out what `submit` would send besides the snapshot. The Python package
/// uses it, so that specs, items and code are read by one set of rules.

#include <filesystem>

#include "cli/arguments/spec_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "client/programs.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

Result<> copy_items(const PreparedItems& items, const std::string& file) {
  std::error_code error;
  std::filesystem::copy_file(items.file, file, std::filesystem::copy_options::overwrite_existing,
                             error);
  if (!error) return {};
  return Failure{FailureCode::system, "cannot write " + file + ": " + error.message()};
}

class PrepareCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Print as JSON the spec and the hashes of code that `submit` would send");
    spec_.describe(arguments);
    arguments.option("--items", "FILE", items_file_, "Also read a batch's items, into this file");
    arguments.examples({"tunemq prepare digits.yaml | jq .programs",
                        "tunemq prepare convert.yaml --each f=files.txt --items /tmp/items"});
  }

  Result<int> run() override {
    LoadedSpec loaded = value_or_throw(spec_.load());
    const auto items = items_file_ ? value_or_throw(loaded.read_items()) : nullptr;
    if (items) value_or_throw(copy_items(*items, *items_file_));
    print_json(Map{{"spec", write_spec(loaded.spec)},
                   {"programs", to_value(hash_programs(loaded.spec))},
                   {"items", items ? Value(items->count) : Value()},
                   {"warnings", to_value(loaded.warnings)}});
    return kExitSuccess;
  }

 private:
  SpecArguments spec_;
  std::optional<std::string> items_file_;
};

const Registration<PrepareCommand> kPrepareCommand{"prepare"};

}  // namespace
}  // namespace tunemq::cli
