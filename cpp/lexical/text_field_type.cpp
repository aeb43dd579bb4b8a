#include "lexical/text_field_type.hpp"

#include <algorithm>
#include <limits>
#include <sstream>

#include "analysis/tokenizer.hpp"
#include "filter/sort_key.hpp"
#include "lexical/postings/postings_merge.hpp"
#include "lexical/terms/inverter.hpp"

namespace corymb {
namespace {

/// The memory that indexing needs for each string, in addition to its contents.
constexpr std::size_t kStringOverheadBytes = 48;

float parse_float_option(const Value& options, std::string_view name, double min_value, double max_value) {
  const double value = get_option(options, name).number();
  if (value >= min_value && value <= max_value) return static_cast<float>(value);
  std::ostringstream message;
  message << name << " must be between " << min_value << " and " << max_value << ", got " << value;
  throw ValueError(message.str());
}

Scoring parse_scoring(const Value& name) {
  constexpr std::string_view kNames[] = {"bm25", "robertson", "atire", "bm25l", "bm25+", "tfidf"};
  if (name.type() == Type::kNone) return Scoring::kBm25;
  const auto* match = std::ranges::find(kNames, name.string());
  if (match != std::end(kNames)) return static_cast<Scoring>(match - kNames);
  std::string choices;
  for (const std::string_view choice : kNames) choices.append("'").append(choice).append("', ");
  throw ValueError("scoring must be one of " + choices + "got '" + std::string(name.string()) + "'");
}

AnalyzerVersion parse_analyzer_version(const Value& version) {
  if (version.type() == Type::kNone) return AnalyzerVersion::kVersion1;
  if (version.integer() == static_cast<int>(AnalyzerVersion::kVersion2)) return AnalyzerVersion::kVersion2;
  throw ValueError("analyzer_version must be 2, or absent for version 1");
}

/// Returns whether the `language` option is one of `languages`.
bool has_language(const Value& options, std::initializer_list<std::string_view> languages) {
  const Value language = get_option(options, "language");
  return language.type() == Type::kString &&
         std::ranges::find(languages, language.string()) != languages.end();
}

/// Calls `visit` for each item of `value` if it is a list or tuple, and otherwise for `value` itself.
template <class Visit>
void visit_items_or_scalar(const Value& value, const Visit& visit) {
  if (value.is_sequence()) {
    value.for_each_item(visit);
  } else {
    visit(value);
  }
}

const InvertedIndex* get_inverted_index(const FieldReader* reader) {
  return &static_cast<const TextFieldReader*>(reader)->index();
}

class TextFieldWriter final : public FieldWriter {
 public:
  TextFieldWriter(std::size_t slot, const TextGroup& group) : slot_(slot), group_(group) {}

  std::size_t add_value(const Field& field, const Value& value) override {
    std::size_t byte_count = 0;
    visit_items_or_scalar(value, [&](const Value& item) {
      if (item.type() != Type::kString) {
        throw TypeError("expected a string or a list of strings, got " +
                        std::string(value.is_sequence() ? "a list with " : "") +
                        std::string(get_name(item.type())));
      }
      byte_count += add_text(field, item.string());
    });
    return byte_count;
  }

  std::size_t add_text(const Field& field, std::string_view text) override {
    return add_item({text, field.ordinal_in_slot, false});
  }

  std::size_t add_term(const Field& field, std::string_view term) override {
    return add_item({term, field.ordinal_in_slot, true});
  }

  void end_row() override { rows_.row_starts.push_back(rows_.items.size()); }

  bool write(std::span<const std::uint32_t> order, const Normalizer& normalizer,
             const FieldOutput& out) override {
    std::vector<const InvertedIndex*> existing_indexes(out.existing_segment_count);
    for (std::size_t segment = 0; segment < existing_indexes.size(); ++segment)
      existing_indexes[segment] = get_inverted_index(out.open_existing(segment));
    invert_text(rows_, order, {slot_, group_, std::move(existing_indexes), normalizer}, out.sections,
                out.context);
    return true;
  }

 private:
  std::size_t add_item(const TextRows::Item& item) {
    if (item.text.size() > kMaxDocumentBytes)
      throw ValueError("a text must be at most 1 GiB, got " + std::to_string(item.text.size()) + " bytes");
    if (rows_.items.size() - rows_.row_starts.back() == kMaxTextValues) {
      throw ValueError("a document's text fields must contain at most " + std::to_string(kMaxTextValues) +
                       " strings");
    }
    rows_.items.push_back(item);
    return item.text.size() + kStringOverheadBytes;
  }

  std::size_t slot_;
  const TextGroup& group_;
  TextRows rows_;
};

}  // namespace

const WordTrie& TextFieldReader::get_word_trie(const FieldAnalyzer& analyzer) const {
  return word_trie_.get([&] { return WordTrie(analyzer.list_spellings(index_)); });
}

const SuffixIndex& TextFieldReader::get_suffix_index(const FieldAnalyzer& analyzer) const {
  return suffix_index_.get([&] { return SuffixIndex(index_, analyzer.list_spellings(index_)); });
}

void TextFieldReader::verify() const {
  if (index_.group().positions) index_.positions();
}

void TextFieldReader::update_deleted_counts(const LazyStrings& documents, const DocSet& changed,
                                            const DocSet& live, std::vector<std::uint64_t>& counts) const {
  const StringTable& words = index_.words();
  counts.resize(words.size());
  const TextGroup& group = index_.group();
  Tokenizer tokenizer;
  changed.for_each([&](DocId doc) {
    const Value document(documents[doc]);
    const std::int64_t delta = live.contains(doc) ? -1 : 1;
    for (const std::string& name : field_names_) {
      const Value value = document.find(name).value_or(Value());
      if (value.type() == Type::kNone) continue;
      visit_items_or_scalar(value, [&](const Value& text) {
        const auto add_count = [&](std::string_view word, std::int64_t count) {
          if (const std::optional<std::uint32_t> word_id = words.find(word))
            counts[*word_id] += delta * count;
        };
        for (const std::string_view word : tokenizer.split(text.string(), group.tokenizer_options))
          add_count(word, group.has_derived_words() ? kPrimaryWordCount : 1);
        for (const DerivedWord& word : tokenizer.derived_words()) add_count(tokenizer.get_text(word), 1);
      });
    }
  });
}

TextFieldType::TextFieldType()
    : FieldType({.name = "Text",
                 .section_prefix = "text",
                 .input = FieldInput::kText,
                 .max_field_count = std::numeric_limits<FieldMask>::digits}) {}

void TextFieldType::describe(const Value& declared, ValueWriter& out) {
  GroupSignature signature;
  declared.for_each_entry([&](const Value& name, const Value& value) {
    if (name.string() == "weight") return;
    visit_items_or_scalar(
        value, [&](const Value& item) { signature[std::string(name.string())].insert(make_key(item)); });
  });
  const std::ptrdiff_t group = std::ranges::find(group_signatures_, signature) - group_signatures_.begin();
  if (group == std::ssize(group_signatures_)) group_signatures_.push_back(std::move(signature));
  out.write_container(Type::kDict, [&] {
    declared.for_each_entry([&](const Value& name, const Value& value) {
      out.copy(name);
      name.string() == "group" ? out.write_int(group) : out.copy(value);
    });
  });
}

void TextFieldType::add_field(const Value& options, bool stores_documents, Field& field) {
  check_known_options(options, {"kind", "group", "weight", "k1", "b", "scoring", "positions", "tokenizer",
                                "language", "stopwords", "fold_accents", "analyzer_version"});
  const auto group = static_cast<std::size_t>(get_option(options, "group").integer().value_or(-1));
  check_integrity(group <= groups_.size(), "text group");
  if (group == groups_.size()) {
    const bool has_custom_tokenizer = get_option(options, "tokenizer").type() != Type::kNone;
    const AnalyzerVersion version = parse_analyzer_version(get_option(options, "analyzer_version"));
    const bool uses_language = version != AnalyzerVersion::kVersion1 && !has_custom_tokenizer;
    const Value fold_accents = get_option(options, "fold_accents");
    const bool is_turkish = uses_language && has_language(options, {"turkish"}) &&
                            (fold_accents.type() == Type::kNone || !fold_accents.boolean());
    const bool has_closed_compounds =
        uses_language && has_language(options, {"danish", "dutch", "dutch_porter", "estonian", "finnish",
                                                "german", "hungarian", "norwegian", "swedish"});
    groups_.push_back({.weights = {},
                       .k1 = parse_float_option(options, "k1", 0, 1000),
                       .b = parse_float_option(options, "b", 0, 1),
                       .scoring = parse_scoring(get_option(options, "scoring")),
                       .positions = get_option(options, "positions").boolean(),
                       .has_custom_tokenizer = has_custom_tokenizer,
                       .counts_words = stores_documents && !has_custom_tokenizer,
                       .tokenizer_options = {version, is_turkish},
                       .has_closed_compounds = has_closed_compounds});
    field_names_.emplace_back();
  }
  field.slot = static_cast<std::uint32_t>(group);
  field.ordinal_in_slot = static_cast<std::uint32_t>(field_names_[group].size());
  groups_[group].weights.push_back(parse_float_option(options, "weight", 1e-6, 1e6));
  field_names_[group].push_back(field.name);
}

std::unique_ptr<FieldWriter> TextFieldType::create_writer(std::size_t slot) const {
  return std::make_unique<TextFieldWriter>(slot, groups_[slot]);
}

std::unique_ptr<FieldReader> TextFieldType::open(std::size_t slot, const SectionReader& in,
                                                 std::size_t doc_count, std::size_t /*dimension*/) const {
  return std::make_unique<TextFieldReader>(in, doc_count, groups_[slot], field_names_[slot]);
}

bool TextFieldType::merge(std::size_t slot, std::span<const MergeSource> sources, const DocMap& doc_map,
                          const FieldOutput& out) const {
  std::vector<TextSource> text_sources;
  text_sources.reserve(sources.size());
  for (const MergeSource& source : sources)
    text_sources.push_back({get_inverted_index(source.reader), source.live, source.deleted_counts});
  merge_text(text_sources, doc_map, groups_[slot], out.sections, out.context);
  return true;
}

}  // namespace corymb
