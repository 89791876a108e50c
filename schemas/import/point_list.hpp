/// A file of parameter sets in any of its formats, with its names matched to those of a spec.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "schemas/import/encoding.hpp"
#include "schemas/import/point_readers.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::formats {

/// Bytes in a file of points.
inline constexpr std::size_t kPointsBytes = std::size_t{1} << 30U;

/// It keeps the file's cells or lines, and makes each Point only when that is needed.
class PointList {
 public:
  /// Of `spec`, only the parameters, the command and the names of metrics are used. It fails if the
  /// file has no point, or more than a batch may have.
  static Result<PointList> read(const InputFile& file, const Spec& spec,
                                std::vector<std::string>& warnings);

  [[nodiscard]] const std::string& file_name() const { return file_name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Of all the points' values, in the order first seen, and in the spec's letter case.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Those of `names` that are no parameter or group of the spec.
  [[nodiscard]] const std::vector<std::string>& undefined_names() const { return undefined_; }

  Result<> for_each(std::vector<std::string>& warnings, const PointVisitor& visit) const;

 private:
  Result<> read_content(std::string text, const Spec& spec, std::vector<std::string>& warnings);
  /// Counts the points, and returns their names as they are written.
  Result<std::vector<std::string>> survey();
  Result<> match_names(const std::vector<std::string>& written, const Space& space);
  Result<> for_each_as_written(std::vector<std::string>& warnings, const PointVisitor& visit) const;

  std::string file_name_;
  std::variant<Table, Points, std::string> content_;  ///< The text is JSON Lines.
  std::size_t size_ = 0;
  std::vector<std::string> names_;
  std::vector<std::string> undefined_;
  std::map<std::string, std::string> new_names_;  ///< Only those that differ from the file's.
};

}  // namespace tunemq::formats
