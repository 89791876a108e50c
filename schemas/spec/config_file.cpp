#include "schemas/spec/config_file.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "schemas/base/limits.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/grammar/placeholders.hpp"
#include "schemas/spec/grammar/words.hpp"
#include "schemas/spec/items.hpp"
#include "schemas/spec/spellings.hpp"
#include "schemas/spec/yaml/editable_yaml.hpp"
#include "schemas/spec/yaml/yaml.hpp"

namespace tunemq {
namespace {

/// Whether the command or the resources use the parameter, so that the file need not mention it.
bool has_other_use(const Spec& spec, const std::string& name) {
  const Resources& resources = spec.resources;
  const auto takes_it = [&](const Quantity& amount) { return amount.parameter == name; };
  return uses_placeholder(spec, name) ||
         std::ranges::any_of(std::array{resources.cpus, resources.gpus, resources.xpus,
                                        resources.memory, spec.workers},
                             takes_it);
}

std::optional<std::string> warn_of(const Spec& spec, std::vector<std::string> absent,
                                   std::string_view consequence) {
  std::erase_if(absent, [&](const std::string& name) { return has_other_use(spec, name); });
  if (absent.empty()) return std::nullopt;
  return grammar::displayable(fmt::format("the config {} has no {}, {}; check the spelling",
                                          spec.config->path, join(absent, ", "), consequence));
}

TrialConfig fill_template(const Spec& spec, std::string_view base, const Params& params,
                          const TrialContext& context) {
  std::set<std::string> placeholders;
  for (const grammar::WordPart& part : grammar::split_placeholders(base, spec)) {
    if (part.kind != grammar::WordPart::Kind::literal) placeholders.insert(part.text);
  }
  std::vector<std::string> absent;
  for (const auto& [name, value] : params) {
    if (placeholders.contains(name) || placeholders.contains("params_json")) continue;
    absent.push_back(name);
  }
  return {expand_template(spec, params, context, base),
          warn_of(spec, absent, "as a {placeholder}, so a trial's copy lacks it")};
}

bool names_json(const std::string& file) {
  const std::string name = grammar::lowercase(file);
  return name.ends_with(".json") || name.ends_with(".jsonc") || name.ends_with(".json5");
}

/// JSON escapes an emoji as a pair such as `\ud83d\ude00`, which libyaml refuses. This puts the
/// character itself in the place of each pair.
std::string with_surrogate_pairs_decoded(std::string_view json) {
  // Other escapes are matched too, so that the second half of `\\` starts none.
  static const RE2 kEscape(R"((\\u[dD][89abAB]\w\w\\u[dD]\w{3})|\\.)");
  std::string text;
  re2::StringPiece rest(json.data(), json.size());
  re2::StringPiece pair;
  std::size_t copied = 0;
  while (RE2::FindAndConsume(&rest, kEscape, &pair)) {
    if (pair.empty()) continue;
    const auto character = parse_json(fmt::format("\"{}\"", std::string(pair)));
    if (!character) continue;
    const std::size_t end = json.size() - rest.size();
    text += json.substr(copied, end - pair.size() - copied);
    text += character->as<std::string>();
    copied = end;
  }
  return text.append(json.substr(copied));
}

Result<TrialConfig> set_keys(const Spec& spec, std::string_view base, const Params& params,
                             const TrialContext& context) {
  const std::string& file = spec.config->path;
  const bool is_json = names_json(file);
  std::string source = is_json ? with_surrogate_pairs_decoded(base) : std::string(base);
  if (is_json) formats::allow_json_comments(source);
  auto document = formats::EditableYaml::read(source, file);
  if (!document) {
    const bool may_have_comments = is_json && (source.find("//") != std::string::npos ||
                                               source.find("/*") != std::string::npos);
    return invalid(document.failure().message +
                   (may_have_comments ? " (a comment must start its line, with //)" : ""));
  }
  std::vector<std::string> absent;
  std::optional<std::string> lost_label;
  const Params labelled = with_labels(spec, params, context.trial, context.spelled);
  for (const auto& [name, value] : params) {
    // The file's own value shows whether its program wants `007` as text or as the number 7.
    const Value& label = labelled.at(name);
    const bool is_label = value.number() && !label.number();
    const bool as_text = is_label && document->is_quoted(name);
    if (is_label && !as_text) {
      lost_label =
          fmt::format("{}: {} is the number {} in the config; for text, quote {}'s value in {}",
                      name, format_value(label), format_value(value), name, file);
    }
    const auto existed = document->set(name, as_text ? label : value);
    if (!existed) return invalid(fmt::format("{}: {}", file, existed.failure().message));
    if (!*existed) absent.push_back(name);
  }
  const auto text = is_json ? document->to_json() : document->to_yaml();
  if (!text) {
    return invalid(grammar::displayable(fmt::format(
        "{0}: {1}; remove it, or write `config: {{template: {0}}}` and put placeholders "
        "such as {{lr}} in the file",
        file, text.failure().message)));
  }
  const auto warning = warn_of(spec, absent, "so a trial's copy gets a key that may never be read");
  return TrialConfig{*text, warning ? warning : lost_label};
}

}  // namespace

Result<TrialConfig> make_trial_config(const Spec& spec, std::string_view base, const Params& params,
                                      const TrialContext& context) {
  const std::string& file = spec.config->path;
  if (base.size() > limits::kSpecBytes) {
    return invalid(
        fmt::format("{}: a config may have {} at most", file, format_size(limits::kSpecBytes)));
  }
  if (spec.config->is_template) {
    if (base.find('\0') != std::string_view::npos) {
      return invalid(fmt::format("{}: it holds a NUL byte; save the template as UTF-8", file));
    }
    return fill_template(spec, base, params, context);
  }
  return set_keys(spec, base, params, context);
}

Result<std::optional<std::string>> check_config(const Spec& spec, std::string_view base) {
  Params every;
  for (const Parameter& parameter : spec.params) every.append(parameter.name, Value());
  for (const std::string& name : item_names(spec)) every.append(name, Value());
  const auto config = make_trial_config(spec, base, every, {});
  if (!config) return config.failure();
  return config->warning;
}

}  // namespace tunemq
