#include "tools/talend/mapper.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/expr/expression.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"
#include "tools/talend/neighbours.hpp"
#include "tools/talend/sequences.hpp"
#include "tools/talend/translate.hpp"

namespace tenon::talend {
namespace {

constexpr std::string_view kRunVariables[] = {"pid", "jobName", "jobVersion", "projectName", "contextStr"};

/// Where in the tMap an expression stands.
struct Site {
  std::string place;
  size_t tables = 0;          ///< How many of the input tables it sees.
  bool last_present = false;  ///< Whether the last of them surely has a row, as in that table's own filter.
  bool sees_rejects = false;  ///< Whether it is evaluated for rows that an inner join rejected.
  Counter counter;
};

const Term* find_term(const std::vector<NamedTerm>& terms, std::string_view name) {
  const auto found = std::ranges::find(terms, name, &NamedTerm::name);
  return found == terms.end() ? nullptr : &found->term;
}

/// Fills a draft with the job that does what one tMap does.
///
/// It is the Surroundings in which Java is translated, and the Scope in which tenon then checks the result.
class MapperImport final : Surroundings, Scope {
 public:
  MapperImport(const Component& mapper, Draft& draft)
      : mapper_(mapper), draft_(draft), job_(draft.job), sequences_(draft, mapper) {}

  void run() {
    if (mapper_.inputs.empty()) throw JobError("it has no inputs. Connect them in Talend, and save the job again.");
    for (const Table& table : mapper_.inputs) inputs_.push_back(import_input(draft_, mapper_, table));
    import_main();
    for (size_t i = 1; i < inputs_.size(); ++i) import_lookup(i);
    import_vars();
    for (const Table& table : mapper_.outputs) import_output(table);
    if (job_.outputs.empty()) throw JobError("none of its outputs is connected");
    sequences_.finish();
    if (inputs_[0].drops_bad_rows) add_catcher(Fate::malformed);
    const bool catches_errors = std::ranges::any_of(
        job_.outputs, [](const OutputSpec& output) { return std::ranges::count(output.catches, Fate::error) != 0; });
    if (mapper_.setting("DIE_ON_ERROR") == "false" && !catches_errors) add_catcher(Fate::error);
  }

 private:
  std::optional<Term> find(std::string_view owner, std::string_view member) override {
    if (owner.empty() && std::ranges::count(kRunVariables, member) != 0) {
      return Term{"params." + draft_.run_param(std::string(member)), JavaType::string};
    }
    if (owner == "context") return context_term(member);
    if (owner == "Var") {
      if (const Term* const var = find_term(vars_, member)) return *var;
      throw JobError(quote(member) + " is not an earlier Var, and tenon keeps nothing from the row before");
    }
    for (size_t table = 0; table < at_.tables; ++table) {
      if (inputs_[table].source.name == owner || owner == "input_row") return column_term(table, member);
    }
    const std::optional<std::string> copy = copy_of(draft_.item, mapper_, owner, member);
    return copy ? std::optional(column_term(0, *copy)) : std::nullopt;
  }

  [[nodiscard]] bool is_input(std::string_view name) const override {
    return std::ranges::count(std::span(mapper_.inputs).first(at_.tables), name, &Table::name) != 0;
  }

  std::string global(const std::string& key) override {
    if (const std::string& list = inputs_[0].file_list; !list.empty()) {
      if (key == list + "_CURRENT_FILEPATH") return "_file";
      if (key == list + "_CURRENT_FILE") return R"(split_part(_file, "/", -1))";
    }
    return "params." + spell_name(draft_.global_param(key));
  }

  std::string zone() override { return "params." + draft_.zone_param(); }
  void note(std::string_view difference) override { draft_.note(at_.place, difference); }

  std::string sequence(const std::string& name, const std::string& start, const std::string& step) override {
    if (at_.counter.code == "_row" && inputs_[0].drops_bad_rows) note("a malformed row leaves a gap in the sequence");
    return sequences_.next(name, start, step, at_.counter);
  }

  Symbol resolve(std::string_view table, std::string_view name) override {
    if (table == "params") {
      const auto param = job_.params.find(name);
      return {parse_type(param == job_.params.end() ? "text" : param->second.type)};
    }
    const auto input = std::ranges::find(inputs_, table, [](const Input& each) { return each.source.name; });
    for (const NamedTerm& each : input == inputs_.end() ? vars_ : input->columns) {
      if (each.read_as == name) return {parse_type(tenon_type(each.term.type))};
    }
    if (name == "_miss" || name == "_file") return {};
    if (name == "_row" || name == "_seq" || name == Sequences::kNumber) return {parse_type("int")};
    throw JobError(quote(name) + " is not a value");
  }

  [[nodiscard]] Value now() const override { return {}; }

  Term context_term(std::string_view variable) {
    const std::string param = draft_.context_param(variable);
    Term term{"params." + spell_name(param), java_type(draft_.context_value(variable).type)};
    const std::string type = tenon_type(term.type);
    if (type != to_string(resolve("params", param).type)) term.code = fill(type + "({0})", {term.code});
    return term;
  }

  /// A test for whether the row has nothing from `table`. A reject has nothing from the lookups after its miss.
  [[nodiscard]] std::string absence_of(size_t table) const {
    std::string test = Term::kNever;
    if (at_.last_present && table + 1 == at_.tables) return test;
    for (size_t i = 1; i <= table; ++i) {
      if (mapper_.inputs[i].inner_join ? at_.sees_rejects : i == table) {
        test = infix(test, "||", spell_name(mapper_.inputs[i].name) + "._miss != null");
      }
    }
    return test;
  }

  Term column_term(size_t table, std::string_view name) {
    const Term* const column = find_term(inputs_[table].columns, name);
    const Fields& fields = mapper_.inputs[table].fields;
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (column == nullptr || field == fields.end()) {
      throw JobError(fmt::format("{} has no column {}", quote(mapper_.inputs[table].name), quote(name)));
    }
    Term term = *column;
    const std::string absent = absence_of(table);
    if (absent == Term::kNever) return term;
    const Term unset = unset_term(*field);
    if (!term.is_copy) {
      term.code = choice(absent, unset.code, term.code);
    } else if (unset.type != JavaType::null) {
      term.code = fill("coalesce({0}, {1})", {term.code, unset.code});
      term.is_copy = false;
    }
    if (unset.type == JavaType::null && !term.nullable()) term.is_null = absent;
    return term;
  }

  /// What cannot be translated becomes a call that no job can run.
  Term expression(const std::string& java, JavaType type, Site site) {
    at_ = std::move(site);
    Term term;
    const bool translated = draft_.attempt(at_.place, [&] {
      term = assign(translate(parse_java(java), *this), type);
      static_cast<void>(Expression::compile(term.code, *this, "in tenon"));
    });
    if (!translated) return {fmt::format("untranslated({})", text_literal(java)), type};
    if (type == JavaType::float32 && term.varies && !term.is_copy) {
      draft_.note("Float", "tenon computes in 64 bits where Talend had 32, so the last digits can differ");
    }
    return term;
  }

  Term filter(const Table& table, Site site) {
    if (table.filter.empty()) return {};
    site.place += ", filter";
    return expression(table.filter, JavaType::boolean, std::move(site));
  }

  Term value_of(const Field& field, std::string_view fallback, Site site) {
    const JavaType type = java_type(field.type);
    const std::string java(field.expression.empty() ? fallback : field.expression);
    return java.empty() ? assign(unset_term(field), type) : expression(java, type, std::move(site));
  }

  void refuse_missing_columns(const Table& table, const std::string& place) {
    for (const std::string& column : table.missing_columns) draft_.fail(place, "it has no column " + quote(column));
  }

  void import_main() {
    const Table& table = mapper_.inputs[0];
    job_.main = inputs_[0].source;
    const Term test = filter(table, {.place = "input " + table.name, .tables = 1});
    if (!test.code.empty()) job_.main.where = infix(job_.main.where, "&&", test.code);
  }

  void import_keys(size_t index, const std::string& place, LookupSpec& lookup) {
    std::string exact_tests;
    const Input& input = inputs_[index];
    for (const Field& field : mapper_.inputs[index].fields) {
      const auto asked = input.asked.find(field.name);
      if (field.expression.empty() && asked == input.asked.end()) continue;
      const Term probe = value_of(field, field.expression.empty() ? asked->second : "",
                                  {.place = place + ", key " + field.name, .tables = index});
      const auto named = std::ranges::find(input.columns, field.name, &NamedTerm::name);
      lookup.key.emplace_back(named == input.columns.end() ? field.name : named->read_as, probe.code);
      if (named == input.columns.end()) continue;
      const Term* const column = &named->term;
      if (column->code.starts_with("coalesce(")) note("an empty key stays null, where Talend gave it its default");
      if (column->type != JavaType::string) continue;
      // A key is a column as it was read. For a trimmed one it finds the candidates, and a test decides.
      if (column->code.find("trim(") != std::string::npos) lookup.compare = Compare::standard;
      exact_tests = infix(exact_tests, "&&", infix(column->code, "==", probe.code));
      if (probe.nullable() && !probe.blurred && !column->nullable()) {
        lookup.condition = infix(lookup.condition, "&&", prefix("!", probe.is_null));  // null is not ""
      }
    }
    if (lookup.compare == Compare::standard) lookup.condition = infix(lookup.condition, "&&", exact_tests);
  }

  /// The interval that a filter confines a value to. It lets the lookup be indexed, and the filter still decides.
  [[nodiscard]] static std::optional<RangeSpec> range_of(const Term& test, const Input& input) {
    const auto column = [&](const std::string& code) -> std::string {
      const auto found = std::ranges::find_if(
          input.columns, [&](const NamedTerm& each) { return each.term.is_copy && each.term.code == code; });
      return found == input.columns.end() ? "" : found->read_as;
    };
    for (const Ordering& start : test.implies) {
      for (const Ordering& end : test.implies) {
        RangeSpec range{start.high, column(start.low), column(end.high), !end.strict};
        const bool from_earlier_tables = range.at.find(spell_name(input.source.name) + ".") == std::string::npos;
        if (range.at == end.low && from_earlier_tables && !range.from.empty() && !range.to.empty()) return range;
      }
    }
    return std::nullopt;
  }

  /// Reloading changes nothing unless the row picks what is loaded, or the job writes it meanwhile.
  void read_once(const Table& table, const std::string& place) {
    if (table.globals.empty() && !is_also_written(draft_.item, draft_.item.link_into(mapper_, table.name))) {
      return draft_.note(place, "it is read once; Talend reloaded it for each row");
    }
    draft_.fail(place, "Talend reloads it for each row, and tenon reads it once; give it all its rows, and a key");
  }

  void import_lookup(size_t index) {
    const Table& table = mapper_.inputs[index];
    const std::string place = "lookup " + table.name;
    LookupSpec lookup{.source = inputs_[index].source,
                      .join = table.inner_join ? Join::inner : Join::left,
                      .match = Match::last,
                      .compare = Compare::exact,
                      .nulls_match = inputs_[index].asked.empty(),
                      .skip_malformed = inputs_[index].drops_bad_rows};
    import_keys(index, place, lookup);
    if (table.matching_mode == "FIRST_MATCH") lookup.match = Match::first;
    const bool has_key =
        std::ranges::any_of(table.fields, [](const Field& field) { return !field.expression.empty(); });
    if (table.matching_mode == "ALL_MATCHES" || !has_key) lookup.match = Match::all;
    if (table.matching_mode == "ALL_ROWS" && has_key) {
      draft_.fail(place, "it takes all rows, yet has a key; choose its match");
    }
    if (const Term test = filter(table, {.place = place, .tables = index + 1, .last_present = true});
        !test.code.empty()) {
      lookup.condition = infix(lookup.condition, "&&", test.code);
      lookup.range = range_of(test, inputs_[index]);
      note(lookup.match == Match::all
               ? "a row that no candidate passes for misses once; in Talend it missed once for each, or vanished"
               : "tenon chooses among the rows that pass; Talend chose first, and then tested only that row");
    }
    if (lookup.key.empty()) {
      lookup.compare = Compare::standard;
      lookup.nulls_match = false;
      if (lookup.condition.empty()) lookup.condition = "true";
    }
    if (table.reloads && inputs_[index].asked.empty()) read_once(table, place);
    refuse_missing_columns(table, place);
    job_.lookups.push_back(std::move(lookup));
  }

  /// Counts the joined rows, with or without those that an inner join rejects.
  [[nodiscard]] Counter joined_rows(bool with_rejects) const {
    const bool rejects = std::ranges::count(job_.lookups, Join::inner, &LookupSpec::join) != 0;
    const bool multiplies = std::ranges::count(job_.lookups, Match::all, &LookupSpec::match) != 0;
    Counter counter;
    if (job_.main.where.empty() && !multiplies && (with_rejects || !rejects)) counter.code = "_row";
    // One more output that takes every row would leave none to be caught as filtered.
    if (!rejects && std::ranges::none_of(mapper_.outputs, &Table::catches_filtered)) counter.rows.emplace();
    return counter;
  }

  /// Talend evaluates the Vars for rejected rows too. Where each output gets just those rows, its `_seq` counts them.
  [[nodiscard]] Counter var_counter() const {
    Counter counter = joined_rows(true);
    const auto picks_rows = [](const Table& table) {
      return !table.filter.empty() || table.catches_unmatched || table.catches_errors;
    };
    const bool picks = std::ranges::any_of(mapper_.outputs, picks_rows) ||
                       std::ranges::any_of(std::span(mapper_.inputs).subspan(1), picks_rows);
    if (counter.code.empty() && counter.rows && !picks) counter.code = "_seq";
    return counter;
  }

  void import_vars() {
    static const RE2 kCountsOutput(R"(\b_seq\b)");
    const bool sees_rejects = std::ranges::any_of(mapper_.outputs, &Table::catches_unmatched);
    const Counter counter = var_counter();
    for (const Field& field : mapper_.vars) {
      const Term value = value_of(field, "", {"Var " + field.name, inputs_.size(), false, sees_rejects, counter});
      Term var{.code = spell_name(field.name), .type = value.type, .is_null = value.is_null, .blurred = value.blurred};
      var.varies = true;
      var.is_interned = value.is_interned;
      // Only a column can use `_seq`, so such a Var is written out wherever it is used.
      if (counter.code == "_seq" && RE2::PartialMatch(value.code, kCountsOutput)) {
        var.code = value.code;
      } else {
        job_.vars.emplace_back(field.name, value.code);
      }
      vars_.push_back({field.name, var, field.name});
    }
  }

  void import_output(const Table& table) {
    const std::string place = "output " + table.name;
    std::vector<const Link*> links = draft_.item.links_out_of(mapper_);
    std::erase_if(links, [&](const Link* link) { return link->port != table.name; });
    if (!table.joined_to.empty()) {
      draft_.fail(place,
                  fmt::format("Talend mixes its rows into {}; here they have a file of their own", table.joined_to));
    } else if (links.empty()) {
      return draft_.note(place, "it is left out, since nothing is connected to it");
    }
    OutputSpec output{.name = table.name};
    if (table.catches_unmatched) output.catches.push_back(Fate::unmatched);
    if (table.catches_filtered) output.catches.push_back(Fate::filtered);
    if (table.catches_errors) output.catches.push_back(Fate::error);
    Site site{place, inputs_.size(), false, table.catches_unmatched,
              output.catches.empty() ? joined_rows(false) : Counter()};
    output.where = filter(table, site).code;

    site.counter = {"_seq", table.catches_errors ? std::nullopt : std::optional(output)};
    const Fields& schema = links.empty() ? table.fields : links[0]->fields;
    std::vector<NamedTerm> columns;
    for (const Field& field : table.fields) {
      site.place = place + ", column " + field.name;
      const auto declared = std::ranges::find(schema, field.name, &Field::name);
      const bool is_message = table.catches_errors && field.name == "errorMessage";
      columns.push_back({field.name, is_message
                                         ? Term{"_message", JavaType::string}
                                         : value_of(field, declared == schema.end() ? "" : declared->fallback, site)});
    }
    refuse_missing_columns(table, place);
    if (columns.empty()) draft_.fail(place, "it has no columns");
    import_outputs(draft_, links, output, columns);
  }

  /// Keeps the rows that Talend drops with a message.
  void add_catcher(Fate fate) {
    const std::string name = fmt::format("{}_{}", mapper_.name, to_string(fate));
    job_.outputs.push_back({.name = name, .path = draft_.path_param(name), .catches = {fate}});
  }

  const Component& mapper_;
  Draft& draft_;
  Job& job_;
  Sequences sequences_;
  std::vector<Input> inputs_;
  std::vector<NamedTerm> vars_;  ///< Those that have been translated so far.
  Site at_;
};

}  // namespace

void import_mapper(Draft& draft, const Component& mapper) {
  draft.use(mapper);
  for (const std::string& note : mapper.notes) draft.note(mapper.name, note);
  draft.attempt(mapper.kind, [&] { MapperImport(mapper, draft).run(); });
}

}  // namespace tenon::talend
