#include <cmath>

#include "schemas/base/quantities.hpp"
#include "schemas/codec/msgpack.hpp"
#include "schemas/spec/command_line.hpp"
#include "search/samplers/sampler.hpp"
#include "search/space/random.hpp"
#include "tests/schemas/specs.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Words = std::vector<std::string>;

const std::string kTuned = "command: ./train\nminimize: loss\n";
const std::string kSpace = R"(params:
  lr: {loguniform: [1e-5, 0.1]}
  momentum: {uniform: [0, 1], step: 0.1, when: {opt: sgd}}
  opt: [adam, sgd]
  net: {params: {depth: {int: [1, 9], step: 2}}}
  epochs: 27
)";

Words names_of(const Spec& spec) {
  Words names;
  for (const Parameter& parameter : spec.params) names.push_back(parameter.name);
  return names;
}

TEST(Quantities, AreReadAsPeopleWriteThem) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"500ms", 0.5},
                                                                   {"90s", 90},
                                                                   {"10m", 600},
                                                                   {"2H", 7200},
                                                                   {"1d", 86'400},
                                                                   {"1h30m", 5400},
                                                                   {"1.5 hours", 5400},
                                                                   {"10 min", 600},
                                                                   {"2.5", 2.5}}) {
    EXPECT_EQ(must(parse_duration(text)).count(), seconds) << text;
  }
  for (const auto& [text, bytes] : std::map<std::string, std::int64_t>{{"512MiB", 512 << 20},
                                                                       {"2G", 2LL << 30},
                                                                       {"2GB", 2'000'000'000},
                                                                       {"1.5 gi", 3LL << 29},
                                                                       {"100", 100},
                                                                       {"7B", 7}}) {
    EXPECT_EQ(must(parse_size(text)), bytes) << text;
  }
  for (const char* text : {"", "-1", "m", "1h30", "1,5h", "10 moons", "1e99", "nan"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(Spec, WritesItsDefaultsOut) {
  EXPECT_EQ(write_spec(spec_from(kTuned + "early_stopping: asha")), yaml(R"({
    name: s, command: [./train], arguments: {style: json}, minimize: loss, search: {method: auto},
    repeats: 1, confirm: 0, score: last, capture: auto, keep_dir: false, keep_stdout: false,
    preempt: false,
    early_stopping: {method: asha, min_step: 1, max_step: auto, reduction: 3},
    fail_fast: false, retries: 0, priority: 0, resources: {cpus: 1, gpus: 0, xpus: 0, memory: 0},
    workers: 1, watchdog: {idle: 10m, silence: off, timeout: off, grace: 10s},
    sandbox: {level: standard, network: true}, isolate_cwd: false, ship: true,
    checkpoints: {keep_last: 1, keep_best: all}})"));
}

TEST(Spec, TakesItsNameFromTheProgramOrTheFunction) {
  const auto name = [](const std::string& keys) { return must(parse_spec(yaml(keys))).name; };
  EXPECT_EQ(name("{command: ./bin/solve --fast}"), "solve");
  EXPECT_EQ(name("{command: python3.11 -u src/train.py}"), "train");
  EXPECT_EQ(name("{command: sh -c 'echo hi'}"), "sh");
  EXPECT_EQ(name("{function: {name: main.<locals>.fit}}"), "fit");
  EXPECT_EQ(name("{name: study, minimize: y}"), "study");
  EXPECT_THAT(refusal(parse_spec(yaml("{minimize: y}"))), HasSubstr("name: is needed"));
}

TEST(Spec, PutsAParameterAfterThoseItDependsOn) {
  EXPECT_THAT(names_of(spec_from(kTuned + kSpace)),
              ElementsAre("lr", "opt", "momentum", "net.depth", "epochs"));
}

TEST(Spec, GivesAGroupsConditionToItsMembers) {
  const Spec spec = spec_from(kTuned + R"(params:
  use: [a, b, c]
  g: {when: {use: [a, b]}, params: {k: [1, 2], x: {value: 3, when: {k: 2.0, use: [b, c]}}}})");
  EXPECT_EQ(resolved(spec, "params"),
            yaml(R"({use: [a, b, c], g.k: {choice: [1, 2], when: {use: [a, b]}},
                                              g.x: {value: 3, when: {use: b, g.k: 2}}})"));
}

TEST(Spec, KeepsTheFirstObjectiveFirst) {
  const Spec spec = spec_from("command: x\nmaximize: [acc, f1]\nminimize: time");
  EXPECT_THAT(must(parse_spec(write_spec(spec))).objectives,
              ElementsAre(Objective{"acc", true}, Objective{"f1", true}, Objective{"time", false}));
}

TEST(Spec, NamesTheLineTheFieldAndTheRemedy) {
  expect_refusals(
      kTuned,
      {
          {"params:\n  a: 1\n  b: 2\n  lr: {loguniform: [0, 0.1]}",
           "s.yaml:6: params.lr: loguniform needs bounds above 0, got [0, 0.1]; try "
           "[1e-6, 0.1] or uniform"},
          {"trails: 5", "s.yaml:3: trails: unknown key; did you mean 'trials'?"},
          {"num_trials: 5", "did you mean 'trials'?"},
          {"parameters: {}", "did you mean 'params'?"},
          {"resources:\n  cpus: 1\n  gpu: 1",
           "s.yaml:5: resources.gpu: unknown key; did you mean 'gpus'?"},
          {"params: {x: {unifrom: [0, 1]}}",
           "params.x.unifrom: unknown key; did you mean 'uniform'?"},
          {"search: tep", "search: unknown value 'tep'; did you mean 'tpe'?"},
          {"initial:\n- {}\n- {x: 1}\nparams: {y: 1}", "s.yaml:5: initial[1].x: unknown parameter"},
      });
}

TEST(Spec, RefusesBadValues) {
  expect_refusals(
      kTuned,
      {
          {"name: a/b", "name: a name cannot hold '/'"},
          {"name: ..", "cannot start with '.'"},
          {R"(name: "a\e[31m")", "control characters"},
          {"trials: 0", "at least 1"},
          {"trials: 2.5", "a whole number"},
          {"maximize: loss", "'loss' is an objective already"},
          {"script: echo", "give one of the two"},
          {"watchdog: {idle: 0}", "above 0, or off"},
          {"resources: {memory: 4}", "no program runs in 4 bytes"},
          {"resources: {cpus: 0}", "an amount from 0.0001"},
          {"resources: {gpus: '{g}'}", "unknown parameter {g}"},
          {"workers: '{n}'\nparams: {n: [1, 0]}", "workers: the parameter n: expected at least 1"},
          {"pattern: 'loss (\\S+)'", "names no metric"},
          {"pattern: '(?P<a>'", "RE2 cannot read it"},
          {"constraints: {t: {min: 2, max: 1}}", "min is above max"},
          {"early_stopping: {min_step: 9, max_step: 3}", "is below min_step"},
          {"early_stopping: pbt", "pbt needs a `max_step`"},
          {"early_stopping: {method: pbt, max_step: 9}\ntrials: 20", "population of 8"},
          {"params: {x: {uniform: [1, 0]}}", "a low bound below"},
          {"params: {x: {int: [0.5, 2]}}", "a whole number"},
          {"params: {x: {uniform: [0, 1], int: [0, 1]}}", "has uniform already"},
          {"params: {x: {}}", "expected a map with uniform"},
          {"params: {x: []}", "a choice needs a value"},
          {"params: {x: [a, a]}", "listed twice"},
          {"params: {x: [1, .inf]}", "params.x[1]: JSON cannot carry"},
          {"params: {x: {choice: [a, b], weights: [1]}}", "one weight for each of 2 values"},
          {"params:\n  x: uniform(0, 1)", "would be constant text"},
          {"params: {a.b: 1, a: {params: {b: 2}}}", "a.b is defined twice"},
          {"params: {o: [a], x: {value: 1, when: {o: b}}}",
           "when.o: expected a value of ['a'], got 'b'"},
          {"params: {o: {uniform: [0, 1]}, x: {value: 1, when: {o: 0}}}",
           "needs a choice or an integer"},
          {"params: {a: {value: 1, when: {b: 1}}, b: {value: 1, when: {a: 1}}}",
           "cycle: a -> b -> a"},
      });
  expect_refusals("script: 'true'\n", {{"params: {a.b: 1, a_b: 2}", "shares $PARAM_a_b with a.b"}});
}

TEST(Spec, RefusesWhatWouldBeIgnored) {
  expect_refusals(
      kTuned,
      {
          {"search: {method: random, startup: 5}", "search.startup: applies only to"},
          {"search: {method: tpe, population: 5}", "search.population: applies only to"},
          {"early_stopping: {method: asha, rungs: synchronous}", "only to the method hyperband"},
          {"early_stopping: {method: hyperband, population: 4}", "only to the method pbt"},
          {"process: fork", "only to a Python function"},
          {"preload: numpy", "needs a command such as"},
          {"sandbox: {network: false}", "only `level: strict`"},
          {"params: {x: {choice: [1, 2], step: 1}}", "only a range has a step"},
      });
  for (const char* key : {"early_stopping: asha", "stop: {target: 1}", "stop: {plateau: 5}",
                          "constraints: {t: {max: 1}}", "score: best", "warm_start: old"}) {
    expect_refusals("command: x\n", {{key, "needs an objective"}});
  }
  expect_refusals("minimize: y\n", {{"resources: {gpus: 1}", "no effect without a `command`"}});
}

TEST(Spec, IsChangedByDottedPaths) {
  const Spec spec = spec_from(kTuned + kSpace + "early_stopping: hyperband\nstop: {time: 1h}");
  const Spec changed = must(change_spec(
      spec, must(parse_changes({"stop.time=null", "early_stopping.method=median", "env.A.B=3.10",
                                "constraints.val.ms.max=20", "params.net.depth=[1, 2]",
                                "params.momentum.step=0.5", "trial_name={opt}-{trial}"}))));
  EXPECT_FALSE(changed.stop.time);
  EXPECT_EQ(changed.early_stopping->method, StoppingMethod::median);
  EXPECT_EQ(changed.env.at("A.B"), "3.10");
  EXPECT_EQ(changed.constraints.at("val.ms").max, 20);
  EXPECT_EQ(names_of(changed), names_of(spec));
  EXPECT_EQ(std::get<RealRange>(changed.params[2].domain).step, 0.5);
  EXPECT_EQ(expand_trial_name(changed, {{"opt", "sgd"}}, {.trial = 4}), "sgd-4");
  EXPECT_THAT(refusal(change_spec(spec, {{"stop.tim", 1}})), HasSubstr("did you mean 'time'?"));
  EXPECT_THAT(refusal(change_spec(spec, {{"trials.max", 1}})), HasSubstr("has no keys"));
}

TEST(Params, ComeBackInTheOrderAndTypesOfTheSpace) {
  const Space space = spec_from(kTuned + kSpace).params;
  const auto check = [&](const std::string& text, bool partial) {
    return check_params(space, yaml(text).as<Map>(), partial);
  };
  EXPECT_EQ(to_json(must(check("{net: {depth: 3.0}, momentum: 1, opt: sgd, lr: '1e-3'}", false))),
            R"({"lr":0.001,"opt":"sgd","momentum":1.0,"net.depth":3,"epochs":27})");
  EXPECT_EQ(to_json(must(check("{opt: adam}", true))), R"({"opt":"adam"})");
  EXPECT_THAT(refusal(check("{opt: adam}", false)), HasSubstr("lr needs a value"));
  EXPECT_THAT(refusal(check("{lr: 0.2}", true)), HasSubstr("lr: expected a value of"));
  EXPECT_THAT(refusal(check("{net.depth: 2}", true)), HasSubstr("expected a value of"));
  EXPECT_THAT(refusal(check("{opt: adam, momentum: 0.5}", true)), HasSubstr("only when opt is"));
  EXPECT_THAT(refusal(check("{epoch: 27}", true)), HasSubstr("did you mean 'epochs'?"));
}

TEST(Needs, FollowTheParameters) {
  const Spec spec = spec_from(kTuned + R"(params: {n: [1, 4], m: [1GiB, 2GiB]}
resources: {cpus: {n}, gpus: 0.15, memory: "{m}", custom: {licence: 1}}
workers: "{n}")");
  const Needs needs = must(resolve_needs(spec, {{"n", 4}, {"m", "2GiB"}}));
  EXPECT_EQ(needs.demand,
            (Demand{Amount::whole(4), {1500}, {}, 2LL << 30, {{"licence", Amount::whole(1)}}}));
  EXPECT_EQ(needs.workers, 4);
  EXPECT_EQ(must(resolve_needs(spec, {})).demand.cpus, Amount::whole(1));
  EXPECT_FALSE(resolve_needs(spec, {{"n", "many"}}));
}

Words expanded(const std::string& command, const std::string& params,
               const TrialContext& context = {}) {
  const Params values = yaml(params).as<Map>();
  Map space{{"unused", 0}};
  for (const auto& [name, value] : values) space.set(name, Map{{"value", value}});
  const Spec spec = must(parse_spec(
      Map{{"command", command}, {"params", space}, {"minimize", "y"}, {"early_stopping", "asha"}}));
  return expand_command(spec, values, context);
}

TEST(Command, WritesParametersInEachForm) {
  const std::string params = "{a: 1.0, b: 1, c: true, d: false, e: null, f: [1, x], g: -1e-5}";
  EXPECT_THAT(expanded("p {args}", params),
              ElementsAre("p", "--a=1.0", "--b=1", "--c=true", "--d=false", "--e=null",
                          R"(--f=[1,"x"])", "--g=-1e-05"));
  EXPECT_THAT(expanded("p {flags}", params),
              ElementsAre("p", "--a", "1.0", "--b", "1", "--c", "--f", "1", "x", "--g=-1e-05"));
  EXPECT_THAT(expanded("p {overrides}", "{opt.lr: 0.1}"), ElementsAre("p", "opt.lr=0.1"));
}

TEST(Command, PassesAValueAsOneWordVerbatim) {
  for (const std::string value : {"a b; touch x", "$(id)", "=1+1", "{trial}", "it's"}) {
    EXPECT_THAT(expanded("p {x} {args}", to_json(Map{{"x", value}})),
                ElementsAre("p", value, "--x=" + value));
  }
}

TEST(Command, DropsAWordWhoseValueIsAbsent) {
  const std::string command = "p --u={unused} --resume={checkpoint} --to={budget} {seed}";
  EXPECT_THAT(expanded(command, "{}", {.seed = 7}), ElementsAre("p", "7"));
  EXPECT_THAT(expanded(command, "{seed: 1}", {.seed = 7, .budget = Step{27}, .checkpoint = "/c"}),
              ElementsAre("p", "--resume=/c", "--to=27", "1"));
}

TEST(Command, LeavesOtherBracesAlone) {
  EXPECT_THAT(expanded(R"(p {{x}} ${x} {} {1,2} '{"a":{"b":{x}}}' '{ print }')", "{x: 5}"),
              ElementsAre("p", "{x}", "${x}", "{}", "{1,2}", R"({"a":{"b":5}})", "{ print }"));
}

TEST(Command, IsSplitAsAShellWould) {
  EXPECT_THAT(expanded("p 'a | b' \"c \\\" \\d\" e\\ f '' g#h \\\n i\n  --j # note", "{}"),
              ElementsAre("p", "a | b", R"(c " \d)", "e f", "", "g#h", "i", "--j"));
  expect_refusals(
      "command: ",
      {
          {"a | b", "'|' needs a shell, and none runs a command; use `script`"},
          {"a && b", "'&&' needs a shell"},
          {"a >out", "'>' needs a shell"},
          {"a $(b)", "'$(' needs a shell"},
          {"|\n  a\n  b", "a second line needs a shell"},
          {"A=1 b", "under `env`"},
          {"a 'b", "the quote ' is not closed"},
          {"a {lrr}\nparams: {lr: 1}",
           "unknown placeholder {lrr} (the literal text is written {{lrr}}); did you mean 'lr'?"},
          {"a x{args}", "a word of its own"},
          {"a +{args}", "a word of its own"},
          {"a ++{hydra}", "accepted"},
          {"a {budget}", "needs `early_stopping`"},
          {"[]", "a program to run"},
      });
}

TEST(Command, QuotesValuesAsHydraNeeds) {
  const Params params{
      {"tags", "a,b"},           {"run", "runs/a-1.pt"},   {"id", "007"}, {"word", "True"},
      {"path", R"(it's\)"},      {"none", Value()},        {"lr", 1e-5},  {"empty", ""},
      {"sizes", List{1, "x y"}}, {"box", Map{{"lo w", 1}}}};
  EXPECT_THAT(expand_command(spec_from("command: p {hydra}"), params, {}),
              ElementsAre("p", "tags='a,b'", "run=runs/a-1.pt", "id='007'", "word='True'",
                          R"(path='it\'s\\')", "none=null", "lr=1e-05", "empty=''",
                          "sizes=[1,'x y']", R"(box={lo\ w:1})"));
}

TEST(Command, NamesItsVariablesAndPlaceholders) {
  EXPECT_EQ(parameter_variable("opt.l-r_é2"), "PARAM_opt_l_r__2");
  EXPECT_TRUE(uses_placeholder(spec_from("command: p --in={params_file}"), "params_file"));
  EXPECT_FALSE(uses_placeholder(spec_from("command: p {{params_file}}"), "params_file"));
}

/// Draws specs that are mostly valid and full of awkward values.
class SpecMaker {
 public:
  explicit SpecMaker(std::int64_t seed) : random_(seed) {}

  Value spec() {
    Map params{{"gate", List{"a", List{1}, false}}};
    for (const char* name : {"x", "a.b", "no", "é 1"}) params.set(name, parameter());
    Map keys{{"name", "n"}, {"command", List{"p", word(), "{x}" + word()}}, {"params", params}};
    keys.set(pick({"minimize", "maximize"}).as<std::string>(), "y");
    const Map optional{
        {"maximize", List{"u", "v"}},
        {"search",
         yaml(pick({"grid", "{startup: 3}", "{method: cmaes, population: 6}"}).as<std::string>())},
        {"trials", pick({8, "unlimited"})},
        {"seed", static_cast<std::int64_t>(random_.bits())},
        {"initial", List{Map{{"gate", List{1}}}}},
        {"early_stopping", Map{{"method", pick({"asha", "median", "hyperband", "pbt"})},
                               {"max_step", 1 + positive()}}},
        {"stop", Map{{"time", positive()}, {"target", -positive()}}},
        {"constraints", Map{{"m.s", Map{{"max", positive()}}}}},
        {"resources", Map{{"gpus", 0.01 + positive()},
                          {"memory", 1e6 * (1 + positive())},
                          {"labels", Map{{"k", word()}}}}},
        {"watchdog", Map{{"idle", pick({"off", "0.1s", "1.1h"})}, {"grace", positive()}}},
        {"env", Map{{"V", word()}}},
        {"setup", word()}};
    for (const auto& [key, value] : optional) {
      if (random_.below(2) == 0) keys.set(key, value);
    }
    return keys;
  }

  std::string word() {
    std::string text;
    for (auto count = random_.below(4); count > 0; --count) {
      text += pick({"{",  "}",  "{{x}}", "$",      "'",      "\"",   "\\",       " ",
                    "\n", "\t", "#",     ": ",     "1e3",    "010",  "null",     "<<",
                    "*",  "é",  "😀",    "\u0085", "\u2028", "\x1b", "int(1,2)", "|"})
                  .as<std::string>();
    }
    return text;
  }

 private:
  Value pick(const List& values) { return values[random_.below(values.size())]; }
  double positive() { return std::exp(random_.normal() * 4); }

  Value parameter() {
    const double low = positive();
    Map form = pick({Map{{"loguniform", List{low, low * 3}}},
                     Map{{"uniform", List{-low, 1}}, {"step", low}},
                     Map{{"logint", List{1, 99}}, {"step", 7}}, Map{{"lognormal", List{0, 1}}},
                     Map{{"choice", List{1, 1.0, word(), Value()}}},
                     Map{{"choice", List{Map{{word(), 1}}, 2}}, {"weights", List{low, 1}}},
                     Map{{"value", pick({word(), List{}, Map{}, Value(), low})}}})
                   .as<Map>();
    if (random_.below(3) == 0)
      form.set("when", Map{{"gate", pick({"a", List{Value(List{1})}, List{"a", false}})}});
    return form;
  }

  search::Random random_;
};

TEST(Spec, SurvivesStorageAndPrintingExactly) {
  int valid = 0;
  for (std::int64_t seed = 0; seed < 300; ++seed) {
    const auto spec = parse_spec(SpecMaker(seed).spec());
    if (!spec) continue;
    ++valid;
    const std::string stored = pack(write_spec(*spec));
    for (const Spec& again : {must(parse_spec(must(unpack(stored)))),
                              spec_from(write_spec_text(*spec)), must(change_spec(*spec, {}))}) {
      ASSERT_EQ(pack(write_spec(again)), stored) << write_spec_text(*spec);
      ASSERT_EQ(again.stop.time, spec->stop.time);
      ASSERT_EQ(again.watchdog.idle, spec->watchdog.idle);
      ASSERT_EQ(again.resources.memory.number, spec->resources.memory.number);
      ASSERT_THAT(refused_changes(*spec, again), IsEmpty());
    }
  }
  EXPECT_GT(valid, 250);
}

TEST(Params, ThatASamplerDrawsPassTheCheck) {
  for (std::int64_t seed = 0; seed < 100; ++seed) {
    auto spec = parse_spec(SpecMaker(seed).spec());
    if (!spec) continue;
    spec->seed = seed;
    spec->search = {SearchMethod::random};
    const auto sampler = search::make_sampler(*spec);
    for (std::int64_t number = 0; number < 5; ++number) {
      const Params drawn = sampler->propose(number, {}).value();
      EXPECT_EQ(must(check_params(spec->params, drawn, false)), drawn);
    }
  }
}

TEST(Command, QuotedWordsSplitBackIntoThemselves) {
  for (std::int64_t seed = 0; seed < 200; ++seed) {
    SpecMaker maker(seed);
    const Words words{"p", maker.word(), maker.word()};
    const auto spec = parse_spec(Map{{"command", quote_words(words)}, {"params", Map{{"x", 1}}}});
    if (spec) {
      EXPECT_EQ(spec->command, words);
    } else {
      EXPECT_THAT(spec.failure().message, HasSubstr("unknown placeholder"));
    }
  }
}

}  // namespace
}  // namespace tunemq
