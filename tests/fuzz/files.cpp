/// Reads the input as each kind of file that lies beside a user's program: a metrics file, a
/// `config` and an ignore file.
#include <tuple>

#include "agent/metrics_files/metrics_table.hpp"
#include "io/files/ignore_rules.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/config_file.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq {
namespace {

void read_as_metrics(std::string_view bytes) {
  const agent::MetricsTable table = agent::parse_metrics(bytes, {"loss", "eval.acc"});
  for (const std::string& name : table.other_names)
    ensure(utf8::is_valid(name), "names are valid UTF-8");
  for (const agent::MetricsRow& row : table.rows)
    ensure(!row.metrics.empty() && row.metrics.size() <= 2, "a row holds only wanted metrics");
}

void read_as_config(std::string_view bytes, const ConfigFile& file) {
  const Params params{{"lr", 1e-5}, {"model.name", "a: b"}};
  const Spec spec{.params = {{"lr", RealRange{0, 1}}, {"model.name", Constant{"a: b"}}},
                  .config = file};
  const auto config = make_trial_config(spec, bytes, params, {});
  if (!config) return ensure(utf8::is_valid(config.failure().message), "a refusal is valid UTF-8");
  if (file.path.ends_with(".json") && parse_json(bytes)) {
    ensure(parse_json(config->text)->as<Map>().at("lr") == Value(1e-5), "JSON stays JSON");
  }
  // YAML has line ends besides \n, and a comment that is kept may hold one.
  if (file.path.ends_with(".yaml") && !bytes.starts_with('#')) {
    const auto again = make_trial_config(spec, config->text, params, {});
    ensure(again && !again->warning, "a trial's config can be read, and has every parameter");
  }
}

void read_as_ignore_file(std::string_view bytes) {
  io::IgnoreRules rules;
  rules.add(bytes, {});
  std::ignore = rules.ignores({"data", "a", "b", "c", "d", "e", "f", "g", "model.pt"}, false);
  std::ignore = rules.ignores({"build"}, true);
}

}  // namespace
}  // namespace tunemq

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = tunemq::as_text(data, size);
  tunemq::read_as_metrics(bytes);
  tunemq::read_as_config(bytes, {"base.yaml"});
  tunemq::read_as_config(bytes, {"base.json"});
  tunemq::read_as_config(bytes, {"base.ini", /*is_template=*/true});
  tunemq::read_as_ignore_file(bytes);
  return 0;
}
