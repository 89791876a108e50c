#include "schemas/spec/grammar/default_name.hpp"

#include <algorithm>

#include "schemas/spec/grammar/field.hpp"

namespace tunemq::grammar {
namespace {

/// The stem of what a command really runs: `train` for `python3 -u train.py`.
std::string program_name(const std::vector<std::string>& command) {
  const Keywords launchers{"env",     "uv",   "run",   "sh",   "bash", "torchrun",
                           "Rscript", "node", "julia", "perl", "ruby"};
  for (const std::string& word : command) {
    if (word == "-c" || word == "-e") break;
    const bool launches = is_python(word) || std::ranges::count(launchers, stem_of(word)) > 0;
    const bool option = word.starts_with('-') || word.find_first_of("{=") != std::string::npos;
    if (word.ends_with(".py") && !option) return stem_of(word);
    if (!launches && !option && !parse_decimal(word)) return stem_of(word);
  }
  return command.empty() ? "" : stem_of(command.front());
}

/// `train` for `models.train`, and `lambda` for `main.<locals>.<lambda>`.
std::string function_name(std::string qualified_name) {
  qualified_name.erase(0, qualified_name.find_last_of(".:") + 1);
  std::erase_if(qualified_name, [](char next) { return next == '<' || next == '>'; });
  return qualified_name;
}

}  // namespace

std::optional<std::string> experiment_name_problem(std::string_view name) {
  if (auto problem = name_problem(name)) return problem;
  if (name.find('/') != std::string_view::npos) return "a name cannot hold '/'";
  if (name.starts_with('.') || name.starts_with('-')) return "a name cannot start with '.' or '-'";
  if (trim(name) != name) return "a name cannot start or end with a space";
  return std::nullopt;
}

std::optional<std::string> default_experiment_name(const Spec& spec, std::string_view preferred) {
  for (const std::string& name : {std::string(preferred), program_name(spec.command),
                                  function_name(spec.function ? spec.function->name : "")}) {
    if (!experiment_name_problem(name)) return name;
  }
  return std::nullopt;
}

std::string stem_of(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::string(file.substr(0, file.rfind('.')));
}

bool is_python(std::string_view word) {
  const std::string stem = stem_of(word);
  return stem.starts_with("python") || stem.starts_with("pypy");
}

}  // namespace tunemq::grammar
