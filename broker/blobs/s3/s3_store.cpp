#include "broker/blobs/s3/s3_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <pugixml.hpp>
#include <sstream>

#include "broker/blobs/s3/s3_bucket.hpp"
#include "broker/blobs/write_pacer.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// S3 takes up to 10,000 parts of at least 5 MiB, so a blob may have 78 GiB.
constexpr std::size_t kPartBytes = std::size_t{8} << 20U;

Result<> without_body(const Result<HttpResponse>& response) {
  return response ? Result<>() : response.failure();
}

/// Sends a request whose reply is XML. A reply that was cut short, or is some other server's page,
/// must not pass for an empty listing.
Result<pugi::xml_document> ask_for_xml(const S3Bucket& bucket, const S3Request& request) {
  const auto response = bucket.send(request);
  if (!response) return response.failure();
  pugi::xml_document reply;
  const auto parsed = reply.load_buffer(response->body.data(), response->body.size());
  if (parsed) return reply;
  return Failure{
      FailureCode::system,
      fmt::format("s3://{}/{} answers the broker's {} with something that is not XML: {}",
                  bucket.name(), request.object, request.method, parsed.description())};
}

/// Reads a time as S3 writes it, such as `2025-01-31T12:00:00.000Z`.
std::optional<Seconds> parse_time(const char* text) {
  std::tm time{};
  if (::strptime(text, "%Y-%m-%dT%H:%M:%S", &time) == nullptr) return std::nullopt;
  return std::chrono::seconds{::timegm(&time)};
}

Result<> abort_upload(const S3Bucket& bucket, const std::string& object, const std::string& id) {
  return without_body(bucket.send({"DELETE", object, {{"uploadId", id}}}));
}

/// Stores a blob that is smaller than a part with one PUT, and any other by a multipart upload.
class S3Writer final : public BlobStore::Writer {
 public:
  S3Writer(const S3Bucket& bucket, WritePacer& pacer, std::string object)
      : bucket_(&bucket), pacer_(&pacer), object_(std::move(object)) {}
  S3Writer(const S3Writer&) = delete;
  S3Writer& operator=(const S3Writer&) = delete;
  ~S3Writer() override {
    // If this fails, remove_unfinished_uploads finds the upload later.
    if (!upload_.empty()) static_cast<void>(abort_upload(*bucket_, object_, upload_));
  }

  Result<> append(std::string_view bytes) override {
    part_ += bytes;
    return part_.size() < kPartBytes ? Result<>() : send_part();
  }

  Result<> commit() override {
    pacer_->wait_for_turn(object_);
    if (upload_.empty()) {
      return without_body(bucket_->send({.method = "PUT", .object = object_, .body = part_}));
    }
    if (auto sent = part_.empty() ? Result<>() : send_part(); !sent) return sent;
    const std::string body = list_of_parts();
    const auto response = bucket_->send({"POST", object_, {{"uploadId", upload_}}, {}, body});
    if (response) upload_.clear();
    return without_body(response);
  }

 private:
  Result<> send_part() {
    if (upload_.empty()) {
      const auto started = ask_for_xml(*bucket_, {"POST", object_, {{"uploads", ""}}});
      if (!started) return started.failure();
      upload_ = started->document_element().child_value("UploadId");
      if (upload_.empty()) return Failure{FailureCode::system, "S3 gave no id for " + object_};
    }
    const std::string number = std::to_string(etags_.size() + 1);
    const auto response =
        bucket_->send({"PUT", object_, {{"partNumber", number}, {"uploadId", upload_}}, {}, part_});
    if (!response) return response.failure();
    etags_.push_back(response->etag);
    part_.clear();
    return {};
  }

  /// The body of the request that completes a multipart upload.
  [[nodiscard]] std::string list_of_parts() const {
    pugi::xml_document document;
    pugi::xml_node parts = document.append_child("CompleteMultipartUpload");
    for (std::size_t index = 0; index < etags_.size(); ++index) {
      pugi::xml_node part = parts.append_child("Part");
      part.append_child("PartNumber").text().set(index + 1);
      part.append_child("ETag").text().set(etags_[index].c_str());
    }
    std::ostringstream text;
    document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
    return text.str();
  }

  const S3Bucket* bucket_;
  WritePacer* pacer_;
  std::string object_;
  std::string upload_;              ///< S3's id, while a multipart upload is open.
  std::string part_;                ///< The bytes that have not been sent yet.
  std::vector<std::string> etags_;  ///< S3's receipt for each part that has been sent.
};

class S3Store final : public BlobStore {
 public:
  S3Store(S3Bucket bucket, std::string root) : bucket_(std::move(bucket)), root_(std::move(root)) {}

  Result<std::unique_ptr<Writer>> create(const std::string& key) override {
    if (auto checked = check_key(key); !checked) return checked.failure();
    return {std::make_unique<S3Writer>(bucket_, pacer_, root_ + key)};
  }

  Result<> extend(const std::string& key, std::int64_t size, std::string_view bytes) override {
    auto content = size == 0 ? std::string() : read(key, 0, size);
    if (!content) return content.failure();
    *content += bytes;
    pacer_.wait_for_turn(root_ + key);
    return without_body(send({.method = "PUT", .object = key, .body = *content}));
  }

  Result<std::string> read(const std::string& key, std::int64_t offset,
                           std::int64_t size) override {
    const std::string range = fmt::format("Range: bytes={}-{}", offset, offset + size - 1);
    auto response = send({.method = "GET", .object = key, .headers = {range}});
    if (!response) return response.failure();
    return std::move(response->body);
  }

  /// Copies the object onto itself, which is the only way to change its time.
  Result<> touch(const std::string& key) override {
    // Servers disagree on how to refuse the copy of an absent object.
    if (const auto found = read(key, 0, 1); !found) return found.failure();
    if (!pacer_.try_take_turn(root_ + key)) return {};  // It was written within this second.
    const std::string source =
        fmt::format("x-amz-copy-source: /{}/{}{}", bucket_.name(), root_, key);
    return without_body(send({"PUT", key, {}, {source, "x-amz-metadata-directive: REPLACE"}}));
  }

  Result<std::vector<Entry>> list(const std::string& prefix) override {
    return list_objects(prefix, false);
  }

  Result<> remove(const std::string& key) override {
    const auto response = send({"DELETE", key});
    if (!response && response.failure().code == FailureCode::not_found) return {};
    return without_body(response);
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

  /// Looks at the first page of unfinished uploads only. The next call finds the rest.
  Result<> remove_unfinished_uploads(Seconds time) override {
    const auto page = ask_for_xml(bucket_, {"GET", "", {{"prefix", root_}, {"uploads", ""}}});
    if (!page) return page.failure();
    for (const pugi::xml_node upload : page->document_element().children("Upload")) {
      const std::string object = upload.child_value("Key");
      const std::string id = upload.child_value("UploadId");
      if (!object.starts_with(root_)) continue;
      auto started = parse_time(upload.child_value("Initiated"));
      if (!started) {  // SeaweedFS dates only the parts.
        const auto parts = ask_for_xml(bucket_, {"GET", object, {{"uploadId", id}}});
        if (!parts) continue;
        started = parse_time(parts->document_element().child("Part").child_value("LastModified"));
      }
      if (!started || *started >= time) continue;
      if (auto aborted = abort_upload(bucket_, object, id); !aborted) return aborted;
    }
    return {};
  }

 private:
  /// Sends a request in which `object` is a blob's key, without this store's prefix.
  Result<HttpResponse> send(S3Request request) const {
    if (auto checked = check_key(request.object); !checked) return checked.failure();
    const std::string key = std::exchange(request.object, root_ + request.object);
    auto response = bucket_.send(request);
    if (!response && response.failure().code == FailureCode::not_found) return no_such_blob(key);
    return response;
  }

  Result<std::vector<Entry>> list_objects(const std::string& prefix, bool recursive) const {
    if (auto checked = check_prefix(prefix); !checked) return checked.failure();
    S3Request request{"GET", "", {{"list-type", "2"}, {"prefix", root_ + prefix}}};
    if (!recursive) request.query["delimiter"] = "/";
    std::vector<Entry> entries;
    do {
      const auto reply = ask_for_xml(bucket_, request);
      if (!reply) return reply.failure();
      const pugi::xml_node page = reply->document_element();
      for (const pugi::xml_node item : page.children("Contents")) {
        const std::string object = item.child_value("Key");
        // Web consoles add empty objects that stand for folders. Those are not blobs.
        if (!object.starts_with(root_) || !check_key(object.substr(root_.size()))) continue;
        entries.push_back({object.substr(root_.size()),
                           parse_integer(item.child_value("Size")).value_or(0),
                           parse_time(item.child_value("LastModified")).value_or(Seconds::max())});
      }
      const bool more = page.child("IsTruncated").text().as_bool();
      request.query["continuation-token"] = more ? page.child_value("NextContinuationToken") : "";
    } while (!request.query["continuation-token"].empty());
    std::ranges::sort(entries, {}, &Entry::key);
    return entries;
  }

  S3Bucket bucket_;
  WritePacer pacer_;
  std::string root_;  ///< The start of every object's name. It ends in a slash.
};

}  // namespace

Result<std::unique_ptr<BlobStore>> open_s3_store(const std::string& path) {
  if (!check_prefix(path)) {
    return invalid(fmt::format(
        "cannot keep blobs in 's3://{}'; write s3://BUCKET/PREFIX, with letters, digits and -_.~",
        path));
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
