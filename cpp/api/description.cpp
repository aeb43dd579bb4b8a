#include "api/description.hpp"

#include <variant>

#include "api/encoding.hpp"

namespace corymb::api {
namespace {

// Every option is written explicitly, so that no reader depends on its own defaults.

/// `Schema::declare` replaces `group` by the ordinal of the field's text group.
Document describe_field(const Text& text) {
  return {{"kind", "Text"},
          {"group", 0},
          {"weight", text.weight},
          {"language", text.language.empty() ? Value() : Value(text.language)},
          {"stopwords", List(text.stopwords.begin(), text.stopwords.end())},
          {"k1", text.k1},
          {"b", text.b},
          {"scoring", "bm25"},
          {"positions", true},
          {"fold_accents", false},
          {"tokenizer", nullptr},
          {"analyzer_version", static_cast<int>(kLatestAnalyzerVersion)}};
}

Document describe_field(const Taxonomy& taxonomy) {
  return {{"kind", "Taxonomy"}, {"separator", taxonomy.separator}};
}

Document describe_field(const Vector& vector) {
  Document options = {{"kind", "Vector"},          {"metric", vector.metric}, {"method", vector.method},
                      {"storage", vector.storage}, {"source", nullptr},       {"embedder", nullptr}};
  if (vector.m) options.emplace("m", *vector.m);
  if (vector.ef_construction) options.emplace("ef_construction", *vector.ef_construction);
  return options;
}

}  // namespace

std::shared_ptr<const Schema> declare_schema(const Fields& fields, const std::string& id_field) {
  ValueWriter out;
  const auto write_fields = [&] {
    for (const auto& [name, field] : fields) {
      out.write_string(require_utf8(name));
      Encoding::write(std::visit([](const auto& options) { return describe_field(options); }, field), out);
    }
  };
  out.write_container(Type::kDict, [&] {
    out.write_string("fields");
    out.write_container(Type::kDict, write_fields);
    out.write_string("id_field");
    out.write_string(require_utf8(id_field));
    out.write_string("stores_documents");
    out.write_bool(true);
  });
  return Schema::declare(out.bytes());
}

Value read_field_option(const Schema& schema, const Field& field, std::string_view name) {
  const corymb::Value options = corymb::Value(schema.encoded()).find("fields")->find(field.name).value();
  return Encoding::read(get_option(options, name));
}

void require_no_embedder(const Schema& schema) {
  for (const Field& field : schema.fields) {
    if (field.embedder) {
      throw ValueError("field '" + field.name + "' has an embedder, so only Python can write to this index");
    }
  }
}

}  // namespace corymb::api
