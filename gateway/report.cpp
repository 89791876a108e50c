#include "gateway/report.hpp"

#include <fmt/format.h>

#include <set>

#include "client/hidden_env.hpp"
#include "gateway/assets.hpp"
#include "gateway/page_data.hpp"
#include "io/clock.hpp"
#include "io/files/hash.hpp"
#include "io/net/percent_encoding.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::gateway {
namespace {

/// Every trial's record goes in. These bound the rest, so that the file can still be mailed.
constexpr std::int64_t kLatestDetailed = 2000;
constexpr std::size_t kMaxLogs = 200;
constexpr std::size_t kLogBytes = std::size_t{16} << 10U;

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t found = 0; (found = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

/// The trials that a reader opens first: the best, one for each cause of failure, the front.
std::vector<TrialNumber> notable_trials(const ExperimentStatus& status,
                                        const std::vector<ErrorGroup>& errors,
                                        const std::vector<TrialRecord>& front) {
  std::vector<TrialNumber> numbers;
  if (status.best) numbers.push_back(status.best->trial);
  for (const ErrorGroup& group : errors) numbers.push_back(group.trials.front());
  for (const TrialRecord& trial : front) numbers.push_back(trial.trial);
  numbers.resize(std::min(numbers.size(), kMaxLogs));
  return numbers;
}

/// Collects all that the pages show, under the keys that gateway/web/source.js reads.
Map collect_report_data(const Client& client, const Experiment& experiment) {
  const ExperimentStatus status = experiment.status();
  const std::vector<ErrorGroup> errors = experiment.errors();
  const std::vector<TrialRecord> front = experiment.front();
  const Spec spec = with_hidden_env(experiment.spec());

  List records;
  for (const TrialRecord& trial : experiment.trials()) records.push_back(to_value(trial));

  Map details;
  const auto add_details = [&](TrialDetail trial) {
    thin_reports(trial);
    details.set(std::to_string(trial.record.trial), trial_json(experiment, spec, trial));
  };
  const std::int64_t count = std::ssize(records);
  auto latest = experiment.trial_details(std::max<TrialNumber>(0, count - kLatestDetailed));
  for (auto trial = latest.next(); trial && trial->record.trial < count; trial = latest.next()) {
    add_details(*std::move(trial));
  }
  std::set<TrialNumber> logged;
  for (const TrialNumber number : notable_trials(status, errors, front)) {
    add_details(experiment.trial(number));
    logged.insert(number);
  }
  for (TrialNumber number = count - 1; number >= 0 && logged.size() < kMaxLogs; --number) {
    logged.insert(number);
  }

  Map logs;
  for (const TrialNumber number : logged) {
    if (!spec.runs_on_agents()) break;
    logs.append(std::to_string(number), read_log(experiment, number, {}, kLogBytes));
  }
  Map data{{"time", io::unix_time().count()},
           {"status", to_value(status)},
           {"spec", write_spec(spec)},
           {"axes", axes_json(spec)},
           {"errors", to_value(errors)},
           {"front", to_value(front)},
           {"importances", to_value(experiment.importances())},
           {"agents", to_value(client.agents())}};
  data.append("records", std::move(records));
  data.append("details", std::move(details));
  data.append("logs", std::move(logs));
  return data;
}

std::string data_url(std::string_view type, std::string_view content) {
  return fmt::format("data:{};charset=utf-8,{}", type, io::percent_encode(content));
}

/// A module with a data URL has no folder, so its imports go through an import map by name.
std::string import_map() {
  Map modules;
  for (const Asset& asset : assets()) {
    if (!asset.name.ends_with(".js") || asset.name == "d3.min.js") continue;
    const std::string name = "tunemq/" + std::string(asset.name);
    const std::string folder = name.substr(0, name.rfind('/') + 1);
    // No module lies more than one folder deep.
    std::string code = replace_all(asset.content, "from \"../", "from \"tunemq/");
    code = replace_all(code, "from \"./", "from \"" + folder);
    modules.append(name, data_url("text/javascript", code));
  }
  return to_json(Map{{"imports", std::move(modules)}});
}

/// The styles, scripts and data as inline elements. They replace the part of index.html that links
/// to the assets.
std::string inlined_assets(const Map& data) {
  const std::string nonce = io::random_id() + io::random_id();
  const auto element = [&](const std::string& tag, const std::string& type, std::string_view text) {
    return fmt::format("<{} type=\"{}\" nonce=\"{}\">{}</{}>\n", tag, type, nonce, text, tag);
  };
  std::string head = R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )";
  head += fmt::format("script-src 'nonce-{}'; style-src 'nonce-{}'; img-src data:; ", nonce, nonce);
  head += "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n";
  head += R"(<link rel="icon" href=")" + data_url("image/svg+xml", find_asset("icon.svg")->content);
  head += "\">\n";
  for (const Asset& asset : assets()) {
    if (asset.name.ends_with(".css")) head += element("style", "text/css", asset.content);
    if (asset.name == "copyright") head += element("script", "text/plain", asset.content);
  }
  // Every `<` is escaped, so that no text from a user can close the script element.
  head += element("script", "application/json", replace_all(to_json(data), "<", "\\u003c"));
  head += element("script", "text/javascript", find_asset("d3.min.js")->content);
  head += element("script", "importmap", import_map());
  return head + element("script", "module", R"(import "tunemq/main.js";)");
}

}  // namespace

std::string make_report(const Client& client, const Experiment& experiment) {
  const std::string_view page = find_asset("index.html")->content;
  return std::string(page.substr(0, page.find("<!-- assets -->")))
      .append(inlined_assets(collect_report_data(client, experiment)))
      .append(page.substr(page.find("<!-- end of assets -->")));
}

}  // namespace tunemq::gateway
