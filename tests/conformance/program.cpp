#include "program.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace weft::conformance {
namespace {

Node to_node(const nlohmann::json& json) {
  Node node;
  if (json.is_string()) {
    json.get_to(node.text);
  } else if (!json.is_structured()) {
    json.get_to(node.number);
  } else {
    node.items.reserve(json.size());
    for (auto item = json.begin(); item != json.end(); ++item) {
      node.items.push_back(to_node(*item));
      if (json.is_object()) node.items.back().key = item.key();
    }
  }
  return node;
}

}  // namespace

const Node* Node::find(const std::string& name) const {
  const auto member = std::ranges::find(items, name, &Node::key);
  return member != items.end() ? &*member : nullptr;
}

Program parse_program(const std::string& line) {
  const auto record = nlohmann::json::parse(line);
  return {.channels = to_node(record.at("channels")), .body = to_node(record.at("body")), .trace = record.at("trace")};
}

}  // namespace weft::conformance
