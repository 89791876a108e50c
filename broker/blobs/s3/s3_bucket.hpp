/// Sends requests to one bucket of S3 or of a compatible server, and turns its errors into
/// failures. s3_store.cpp builds a BlobStore on it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "broker/blobs/s3/http.hpp"

namespace tunemq::broker {

struct S3Request {
  std::string method;
  std::string object;  ///< It is empty in a request about the bucket itself.
  std::map<std::string, std::string> query;
  std::vector<std::string> headers;
  std::string_view body;
};

class S3Bucket {
 public:
  /// The endpoint, region and credentials come from the AWS_* variables that other tools read.
  static Result<S3Bucket> open(const std::string& name);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Retries after a temporary error, so the request must be safe to repeat. A missing object is
  /// `not_found`. A range that starts past the object's end gives an empty body.
  Result<HttpResponse> send(const S3Request& request) const;

 private:
  S3Bucket(std::string name, std::string url, std::string token, HttpClient http)
      : name_(std::move(name)),
        url_(std::move(url)),
        token_(std::move(token)),
        http_(std::move(http)) {}

  Result<HttpResponse> check_status(Result<HttpResponse> response, const S3Request& request) const;

  std::string name_;
  std::string url_;
  std::string token_;
  HttpClient http_;
};

}  // namespace tunemq::broker
