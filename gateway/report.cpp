#include "gateway/report.hpp"

#include <fmt/format.h>

#include "gateway/assets.hpp"
#include "gateway/page_data.hpp"
#include "gateway/report_data.hpp"
#include "io/files/hash.hpp"
#include "io/net/percent_encoding.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::gateway {
namespace {

/// A report can still be mailed.
constexpr std::size_t kMaxReportBytes = 9'900'000;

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
std::string inlined_assets(std::string_view data) {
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
  head += element("script", "application/json", data);
  head += element("script", "text/javascript", find_asset("d3.min.js")->content);
  head += element("script", "importmap", import_map());
  return head + element("script", "module", R"(import "tunemq/main.js";)");
}

std::string report_page(std::string_view data) {
  const std::string_view page = find_asset("index.html")->content;
  return std::string(page.substr(0, page.find("<!-- assets -->")))
      .append(inlined_assets(data))
      .append(page.substr(page.find("<!-- end of assets -->")));
}

}  // namespace

std::string make_report(const Client& client, const Experiment& experiment) {
  const std::size_t room = kMaxReportBytes - report_page("").size();
  return report_page(report_json(client, experiment, room));
}

}  // namespace tunemq::gateway
