#include "client/items/prepared_items.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "client/items/item_files.hpp"
#include "client/spec_file.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/json.hpp"
#include "schemas/spec/grammar/needed_amounts.hpp"
#include "schemas/spec/spec_codec.hpp"
#include "tunemq/errors.hpp"

namespace tunemq {
namespace {

constexpr std::size_t kItemsToShow = 100;
/// A page is far smaller than this, unless one of its items is huge.
constexpr std::size_t kLargestItemPage = std::size_t{2} << 20U;

using ItemVisitor = std::function<void(Item)>;

/// One of the lists whose product the items are.
struct ItemFactor {
  std::string name;  ///< For messages.
  std::function<void(const ItemVisitor&)> for_each;
};

/// The values of a domain, or fewer. The broker counts the grid exactly.
double least_value_count(const Domain& domain) {
  if (const auto* choice = std::get_if<Choice>(&domain))
    return static_cast<double>(choice->values.size());
  if (const auto* range = std::get_if<IntRange>(&domain); range != nullptr && !range->log) {
    const std::int64_t steps = (range->high - range->low) / range->step;
    return static_cast<double>(steps + 1);
  }
  const auto* range = std::get_if<RealRange>(&domain);
  if (range == nullptr || range->log || !range->step) return 1;
  return std::floor((range->high - range->low) / *range->step) + 1;
}

double least_grid_size(const Space& space) {
  double size = 1;
  for (const Parameter& parameter : space) {
    if (parameter.when.empty()) size *= least_value_count(parameter.domain);
  }
  return size;
}

Item item_with(const std::string& name, Value value) {
  Item item;
  item.params.append(name, std::move(value));
  return item;
}

/// Makes a factor of each source of a spec's items. They refer to this object.
class ItemFactors {
 public:
  ItemFactors(const Spec& spec, const ItemInput& input, std::vector<std::string>& warnings)
      : spec_(spec), input_(input), warnings_(warnings) {}

  std::vector<ItemFactor> all() {
    std::vector<ItemFactor> factors;
    if (!spec_.columns.empty()) factors.push_back(rows());
    for (const ItemSource& source : spec_.each) {
      const auto given = input_.values.find(source.name);
      factors.push_back(given == input_.values.end() ? lines(source)
                                                     : values(source.name, given->second));
    }
    for (const ItemSource& source : spec_.glob) factors.push_back(paths(source));
    return factors;
  }

 private:
  [[nodiscard]] ItemFactor rows() const {
    if (!input_.rows || input_.rows->columns != spec_.columns) {
      throw InvalidError(
          "columns: their rows are not part of the spec; give the file with --points");
    }
    return {"the file of points", [this](const ItemVisitor& visit) {
              value_or_throw(input_.rows->for_each(warnings_, [&](Item item) {
                visit(std::move(item));
                return Result<>();
              }));
            }};
  }

  [[nodiscard]] static ItemFactor values(const std::string& name, const ItemValues& given) {
    return {"the list for " + name, [&name, &given](const ItemVisitor& visit) {
              const grammar::SourceMap nowhere;
              std::size_t index = 0;
              given.for_each([&](Value value) {
                value_or_throw(
                    grammar::check_contents({value, nowhere, grammar::item_path(name, index++)}));
                visit(item_with(name, std::move(value)));
              });
            }};
  }

  [[nodiscard]] ItemFactor lines(const ItemSource& source) {
    ListFile file{source.source, source.source, input_.split_at_nul};
    if (source.source == "-") {
      check_stdin(source.name);
      file = {"/dev/stdin", "stdin", input_.split_at_nul};
    } else if (!file.path.starts_with('/') && !input_.from_current_folder.contains(source.name)) {
      file.path = spec_.workdir + "/" + file.path;
    }
    return {file.name, [this, file, &source](const ItemVisitor& visit) {
              for_each_line(file, warnings_,
                            [&](std::string_view line) { visit(item_with(source.name, line)); });
            }};
  }

  void check_stdin(const std::string& name) {
    if (std::exchange(reads_stdin_, true)) {
      throw InvalidError(
          fmt::format("each.{}: only one name can read stdin; give this one a file", name));
    }
    if (::isatty(STDIN_FILENO) != 0) {
      throw InvalidError(fmt::format("each.{}: - reads stdin, but nothing is piped in", name));
    }
  }

  [[nodiscard]] ItemFactor paths(const ItemSource& source) const {
    const std::string folder =
        input_.from_current_folder.contains(source.name) ? io::absolute_path(".") : spec_.workdir;
    const bool trials_start_there = io::absolute_path(folder) == io::absolute_path(spec_.workdir);
    return {source.source, [=, &source](const ItemVisitor& visit) {
              for (std::string& path : matching_paths(source.source, folder)) {
                if (!trials_start_there && !path.starts_with('/')) path.insert(0, folder + "/");
                visit(item_with(source.name, std::move(path)));
              }
            }};
  }

  const Spec& spec_;
  const ItemInput& input_;
  std::vector<std::string>& warnings_;
  bool reads_stdin_ = false;
};

/// Writes the product of the factors to the file of `prepared`.
class ItemBlobWriter {
 public:
  ItemBlobWriter(const Spec& spec, PreparedItems& prepared)
      : spec_(spec),
        prepared_(prepared),
        file_(::open(prepared.file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)),
        jobs_for_each_(least_grid_size(spec.params)) {
    if (!file_) throw_failure(io::system_failure("cannot write " + prepared.file));
    const std::vector<std::string> names = item_names(spec);
    for (const auto& amount : grammar::needed_amounts(spec)) {
      if (std::ranges::count(names, amount.quantity->parameter) > 0) has_amounts_ = true;
    }
  }

  /// A single list passes straight through. Several are read first, so that a product that is too
  /// large is refused before any of it is written.
  void write(const std::vector<ItemFactor>& factors) {
    if (factors.size() == 1) {
      read(factors.front(), [this](const Item& item) { add(item); });
    } else {
      std::vector<std::vector<Item>> lists;
      for (const ItemFactor& factor : factors) {
        read(factor,
             [&list = lists.emplace_back()](Item item) { list.push_back(std::move(item)); });
      }
      add_product(lists, {});
    }
    write_page(pages_.finish());
  }

 private:
  void read(const ItemFactor& factor, const ItemVisitor& visit) {
    double count = 0;
    factor.for_each([&](Item item) {
      if (++count * jobs_for_each_ > static_cast<double>(limits::kItems)) refuse_size(factor);
      visit(std::move(item));
    });
    if (count == 0) {
      throw_failure(
          formats::error_in_file(factor.name, "holds no item, so there is no job to run"));
    }
    jobs_for_each_ *= count;
  }

  [[noreturn]] void refuse_size(const ItemFactor& factor) const {
    const std::string crossed =
        jobs_for_each_ > 1 ? fmt::format("with {:.0f} jobs for each of its items, ", jobs_for_each_)
                           : "";
    throw_failure(formats::error_in_file(
        factor.name, fmt::format("{}there are over {}, which is the most that one experiment may "
                                 "have; split the list into several batches",
                                 crossed, counted(limits::kItems, "job"))));
  }

  void add_product(std::span<const std::vector<Item>> lists, const Item& start) {
    if (lists.empty()) {
      add(start);
      return;
    }
    for (const Item& part : lists.front()) {
      Item item = start;
      for (const auto& [name, value] : part.params) item.params.append(name, value);
      if (part.spelled) item.spelled = part.spelled;  // Only the rows of points have any.
      add_product(lists.subspan(1), item);
    }
  }

  void add(const Item& item) {
    ++prepared_.count;
    if (has_amounts_) {
      if (const auto needs = resolve_needs(spec_, item.params); !needs) {
        throw InvalidError(fmt::format("item {}: {}", prepared_.count, needs.failure().message));
      }
    }
    if (prepared_.first.size() < kItemsToShow) prepared_.first.push_back(item);
    write_page(pages_.add(item));
  }

  void write_page(const std::string& page) const {
    if (page.size() > kLargestItemPage) {
      throw InvalidError(
          fmt::format("item {} is larger than 1MiB; put its data in a file, and pass the path",
                      prepared_.count));
    }
    if (!page.empty()) value_or_throw(io::write_all(file_.get(), page));
  }

  const Spec& spec_;
  PreparedItems& prepared_;
  io::Fd file_;
  double jobs_for_each_;      ///< From the grid, and from the factors that have been read.
  bool has_amounts_ = false;  ///< An item says what its job reserves.
  ItemWriter pages_;
};

}  // namespace

Result<std::shared_ptr<const PreparedItems>> prepare_items(const Spec& spec,
                                                           const ItemInput& input) try {
  for (const auto& [name, values] : input.values) {
    if (std::ranges::find(spec.each, name, &ItemSource::name) != spec.each.end()) continue;
    return invalid(
        fmt::format("there are items for {0}, which the spec lacks; add each: {{{0}: \"-\"}}",
                    grammar::displayable(name)));
  }
  if (!spec.has_items()) return std::shared_ptr<const PreparedItems>();
  PreparedItems prepared{value_or_throw(io::TemporaryFolder::make())};
  prepared.file = prepared.folder.path() + "/items";
  ItemBlobWriter(spec, prepared).write(ItemFactors(spec, input, prepared.warnings).all());
  return std::make_shared<const PreparedItems>(std::move(prepared));
} catch (const Error& error) {
  return error.failure();
}

ItemValues values_in_json_lines(std::string path) {
  return ItemValues([path = std::move(path)](const ItemValues::Visitor& visit) {
    std::string rest;
    std::size_t number = 0;
    const auto take = [&](std::string_view line) {
      ++number;
      if (grammar::trim(line).empty()) return;
      auto value = parse_json(line);
      if (!value) throw_failure(formats::error_at_line(path, number - 1, value.failure().message));
      visit(*std::move(value));
    };
    value_or_throw(read_in_blocks(path, [&](std::string_view block) {
      for (std::size_t end = 0; (end = block.find('\n')) != std::string_view::npos;) {
        take(rest.append(block.substr(0, end)));
        rest.clear();
        block.remove_prefix(end + 1);
      }
      rest += block;
      return true;
    }));
    take(rest);
  });
}

}  // namespace tunemq
