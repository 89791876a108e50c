#include "broker/blobs/s3_store.hpp"

#include <algorithm>
#include <ctime>

#include "broker/blobs/s3_bucket.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// S3 takes up to 10,000 parts of at least 5 MiB, so a blob may have 78 GiB.
constexpr std::size_t kPartBytes = std::size_t{8} << 20U;

Result<> outcome(const Result<HttpResponse>& response) {
  return response ? Result<>() : response.failure();
}

std::optional<Seconds> parse_time(const std::string& text) {
  std::tm time{};
  if (::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr) return std::nullopt;
  return std::chrono::seconds{::timegm(&time)};
}

Result<> abort_upload(const S3Bucket& bucket, const std::string& object, const std::string& id) {
  return outcome(bucket.send({"DELETE", object, {{"uploadId", id}}}));
}

/// One PUT for a blob of less than a part, and a multipart upload for any other.
class S3Writer final : public BlobStore::Writer {
 public:
  S3Writer(const S3Bucket& bucket, std::string object)
      : bucket_(&bucket), object_(std::move(object)) {}
  S3Writer(const S3Writer&) = delete;
  S3Writer& operator=(const S3Writer&) = delete;
  ~S3Writer() override {
    // If this fails, remove_drafts finds the upload later.
    if (!upload_.empty()) static_cast<void>(abort_upload(*bucket_, object_, upload_));
  }

  Result<> append(std::string_view bytes) override {
    part_ += bytes;
    return part_.size() < kPartBytes ? Result<>() : send_part();
  }

  Result<> commit() override {
    if (upload_.empty()) {
      return outcome(bucket_->send({.method = "PUT", .object = object_, .body = part_}));
    }
    if (auto sent = part_.empty() ? Result<>() : send_part(); !sent) return sent;
    const std::string body = "<CompleteMultipartUpload>" + manifest_ + "</CompleteMultipartUpload>";
    const auto response = bucket_->send({"POST", object_, {{"uploadId", upload_}}, {}, body});
    if (response) upload_.clear();
    return outcome(response);
  }

 private:
  Result<> send_part() {
    if (upload_.empty()) {
      const auto started = bucket_->send({"POST", object_, {{"uploads", ""}}});
      if (!started) return started.failure();
      upload_ = xml_text(started->body, "UploadId");
      if (upload_.empty()) return Failure{FailureCode::system, "S3 gave no id for " + object_};
    }
    const std::string number = std::to_string(++parts_);
    const auto response =
        bucket_->send({"PUT", object_, {{"partNumber", number}, {"uploadId", upload_}}, {}, part_});
    if (!response) return response.failure();
    manifest_ +=
        "<Part><PartNumber>" + number + "</PartNumber><ETag>" + response->etag + "</ETag></Part>";
    part_.clear();
    return {};
  }

  const S3Bucket* bucket_;
  std::string object_;
  std::string upload_;  ///< S3's id, while a multipart upload is open.
  std::string part_;
  std::string manifest_;
  int parts_ = 0;
};

class S3Store final : public BlobStore {
 public:
  S3Store(S3Bucket bucket, std::string root) : bucket_(std::move(bucket)), root_(std::move(root)) {}

  Result<std::unique_ptr<Writer>> create(const std::string& key) override {
    if (auto checked = check_key(key); !checked) return checked.failure();
    return {std::make_unique<S3Writer>(bucket_, root_ + key)};
  }

  Result<> extend(const std::string& key, std::int64_t size, std::string_view bytes) override {
    auto content = size == 0 ? std::string() : read(key, 0, size);
    if (!content) return content.failure();
    *content += bytes;
    return outcome(send({.method = "PUT", .object = key, .body = *content}));
  }

  Result<std::string> read(const std::string& key, std::int64_t offset,
                           std::int64_t size) override {
    const std::string range = std::to_string(offset) + "-" + std::to_string(offset + size - 1);
    auto response = send({.method = "GET", .object = key, .headers = {"Range: bytes=" + range}});
    if (!response) return response.failure();
    return std::move(response->body);
  }

  /// A copy onto itself, which is the only way to change an object's time.
  Result<> touch(const std::string& key) override {
    // Servers disagree on how to refuse the copy of an absent object.
    if (const auto found = read(key, 0, 1); !found) return found.failure();
    const std::string source = "x-amz-copy-source: /" + bucket_.name() + "/" + root_ + key;
    return outcome(send({"PUT", key, {}, {source, "x-amz-metadata-directive: REPLACE"}}));
  }

  Result<std::vector<Entry>> list(const std::string& prefix) override {
    return list_objects(prefix, false);
  }

  Result<> remove(const std::string& key) override {
    const auto response = send({"DELETE", key});
    if (!response && response.failure().code == FailureCode::not_found) return {};
    return outcome(response);
  }

  Result<> remove_prefix(const std::string& prefix) override {
    ensure(prefix.ends_with('/'), "a prefix to remove ends in a slash");
    const auto entries = list_objects(prefix, true);
    if (!entries) return entries.failure();
    for (const Entry& entry : *entries) {
      if (auto removed = remove(entry.key); !removed) return removed;
    }
    return {};
  }

  /// One page of them; any more wait for the next call.
  Result<> remove_drafts(Seconds time) override {
    const auto page = bucket_.send({"GET", "", {{"prefix", root_}, {"uploads", ""}}});
    if (!page) return page.failure();
    for (const std::string_view upload : xml_elements(page->body, "Upload")) {
      const std::string object = xml_text(upload, "Key");
      const std::string id = xml_text(upload, "UploadId");
      if (!object.starts_with(root_)) continue;
      auto started = parse_time(xml_text(upload, "Initiated"));
      if (!started) {  // SeaweedFS dates only the parts.
        const auto parts = bucket_.send({"GET", object, {{"uploadId", id}}});
        if (parts) started = parse_time(xml_text(parts->body, "LastModified"));
      }
      if (!started || *started >= time) continue;
      if (auto aborted = abort_upload(bucket_, object, id); !aborted) return aborted;
    }
    return {};
  }

 private:
  /// `request.object` is a key of this store.
  Result<HttpResponse> send(S3Request request) const {
    if (auto checked = check_key(request.object); !checked) return checked.failure();
    const std::string key = std::exchange(request.object, root_ + request.object);
    auto response = bucket_.send(request);
    if (!response && response.failure().code == FailureCode::not_found) return no_such_blob(key);
    return response;
  }

  Result<std::vector<Entry>> list_objects(const std::string& prefix, bool deep) const {
    if (auto checked = check_prefix(prefix); !checked) return checked.failure();
    S3Request request{"GET", "", {{"list-type", "2"}, {"prefix", root_ + prefix}}};
    if (!deep) request.query["delimiter"] = "/";
    std::vector<Entry> entries;
    do {
      const auto page = bucket_.send(request);
      if (!page) return page.failure();
      for (const std::string_view item : xml_elements(page->body, "Contents")) {
        const std::string object = xml_text(item, "Key");
        // Consoles add markers for folders, which are no blobs.
        if (!object.starts_with(root_) || !check_key(object.substr(root_.size()))) continue;
        entries.push_back({object.substr(root_.size()),
                           parse_integer(xml_text(item, "Size")).value_or(0),
                           parse_time(xml_text(item, "LastModified")).value_or(Seconds::max())});
      }
      const bool more = xml_text(page->body, "IsTruncated") == "true";
      request.query["continuation-token"] =
          more ? xml_text(page->body, "NextContinuationToken") : "";
    } while (!request.query["continuation-token"].empty());
    std::ranges::sort(entries, {}, &Entry::key);
    return entries;
  }

  S3Bucket bucket_;
  std::string root_;  ///< Ends in a slash.
};

}  // namespace

Result<std::unique_ptr<BlobStore>> open_s3_store(const std::string& path) {
  if (!check_prefix(path)) {
    return invalid("cannot keep blobs in 's3://" + path +
                   "'; write s3://BUCKET/PREFIX, with letters, digits and -_.~");
  }
  const std::string whole = path.ends_with('/') ? path : path + "/";
  const std::size_t slash = whole.find('/');
  const std::string root = slash + 1 == whole.size() ? "tunemq/" : whole.substr(slash + 1);

  auto bucket = S3Bucket::open(whole.substr(0, slash));
  if (!bucket) return bucket.failure();
  const auto listed =
      bucket->send({"GET", "", {{"list-type", "2"}, {"max-keys", "1"}, {"prefix", root}}});
  if (!listed) return listed.failure();
  return {std::make_unique<S3Store>(*std::move(bucket), root)};
}

}  // namespace tunemq::broker
