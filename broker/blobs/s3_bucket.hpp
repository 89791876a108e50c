/// Requests to one bucket of S3 or of a compatible server.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "broker/blobs/http.hpp"

namespace tunemq::broker {

struct S3Request {
  std::string method;
  std::string object;  ///< Empty for the bucket itself.
  std::map<std::string, std::string> query;
  std::vector<std::string> headers;
  std::string_view body;
};

class S3Bucket {
 public:
  /// The endpoint, region and credentials come from the AWS_* variables that other tools read.
  static Result<S3Bucket> open(const std::string& name);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Tries again after what may pass, so the request must be safe to repeat. An absent object is
  /// `not_found`, and a range past its end is empty.
  Result<HttpResponse> send(const S3Request& request) const;

 private:
  S3Bucket(std::string name, std::string url, std::string token, HttpClient http)
      : name_(std::move(name)),
        url_(std::move(url)),
        token_(std::move(token)),
        http_(std::move(http)) {}

  Result<HttpResponse> interpret(Result<HttpResponse> response, const S3Request& request) const;

  std::string name_;
  std::string url_;
  std::string token_;
  HttpClient http_;
};

/// What is inside each `<tag>`. S3's replies have no attributes or nesting that this would miss.
[[nodiscard]] std::vector<std::string_view> xml_elements(std::string_view xml,
                                                         const std::string& tag);
/// The text of the first `<tag>`, unescaped. Empty if there is none.
[[nodiscard]] std::string xml_text(std::string_view xml, const std::string& tag);

}  // namespace tunemq::broker
