#include "core/job/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "tenon/ledger.hpp"

namespace tenon {
namespace {

constexpr Word<Format> kFormats[] = {{"auto", Format::by_extension},
                                     {"csv", Format::csv},
                                     {"parquet", Format::parquet},
                                     {"jsonl", Format::jsonl},
                                     {"xlsx", Format::xlsx}};

constexpr Word<Codec> kCodecs[] = {
    {"snappy", Codec::snappy}, {"zstd", Codec::zstd}, {"gzip", Codec::gzip}, {"none", Codec::none}};

constexpr Word<Join> kJoins[] = {
    {"left", Join::left}, {"inner", Join::inner}, {"right", Join::right}, {"full", Join::full}, {"cross", Join::cross}};

constexpr Word<Match> kMatches[] = {{"one", Match::one},     {"first", Match::first}, {"last", Match::last},
                                    {"unique", Match::last}, {"all", Match::all},     {"once", Match::once}};

constexpr Word<AsOf> kAsOfs[] = {{"from", AsOf::from}, {"next", AsOf::next}, {"nearest", AsOf::nearest}};

constexpr Word<Compare> kCompares[] = {
    {"standard", Compare::standard}, {"exact", Compare::exact}, {"ignore_case", Compare::ignore_case}};

constexpr Word<Plan> kPlans[] = {
    {"auto", Plan::automatic}, {"memory", Plan::memory}, {"partitioned", Plan::partitioned}, {"direct", Plan::direct}};

constexpr Word<WriteMode> kWriteModes[] = {{"", WriteMode::none},
                                           {"append", WriteMode::append},
                                           {"replace", WriteMode::replace},
                                           {"upsert", WriteMode::upsert}};

constexpr Word<Fate> kFates[] = {{"delivered", Fate::delivered}, {"excluded", Fate::excluded},
                                 {"unmatched", Fate::unmatched}, {"filtered", Fate::filtered},
                                 {"ambiguous", Fate::ambiguous}, {"malformed", Fate::malformed},
                                 {"error", Fate::error}};

constexpr Word<Miss> kMisses[] = {{"", Miss::none},
                                  {"null_key", Miss::null_key},
                                  {"no_key", Miss::no_key},
                                  {"before_first", Miss::before_first},
                                  {"gap", Miss::gap},
                                  {"after_last", Miss::after_last},
                                  {"too_far", Miss::too_far},
                                  {"used_up", Miss::used_up},
                                  {"condition", Miss::condition}};

template <typename Enum, size_t kCount>
std::string_view spelling(const Word<Enum> (&table)[kCount], Enum value) {
  return std::ranges::find(table, value, &Word<Enum>::value)->spelling;
}

}  // namespace

std::span<const Word<Format>> words(Format) { return kFormats; }
std::span<const Word<Codec>> words(Codec) { return kCodecs; }
std::span<const Word<Join>> words(Join) { return kJoins; }
std::span<const Word<Match>> words(Match) { return kMatches; }
std::span<const Word<AsOf>> words(AsOf) { return kAsOfs; }
std::span<const Word<Compare>> words(Compare) { return kCompares; }
std::span<const Word<Plan>> words(Plan) { return kPlans; }
std::span<const Word<WriteMode>> words(WriteMode) { return std::span(kWriteModes).subspan(1); }
std::span<const Word<Fate>> words(Fate) { return std::span(kFates).subspan(static_cast<size_t>(Fate::unmatched)); }

std::string_view to_string(Format format) { return spelling(kFormats, format); }
std::string_view to_string(Codec codec) { return spelling(kCodecs, codec); }
std::string_view to_string(Join join) { return spelling(kJoins, join); }
std::string_view to_string(Match match) { return spelling(kMatches, match); }
std::string_view to_string(AsOf as_of) { return spelling(kAsOfs, as_of); }
std::string_view to_string(Compare compare) { return spelling(kCompares, compare); }
std::string_view to_string(WriteMode mode) { return spelling(kWriteModes, mode); }
std::string_view to_string(Plan plan) { return spelling(kPlans, plan); }
std::string_view to_string(Fate fate) { return spelling(kFates, fate); }
std::string_view to_string(Miss miss) { return spelling(kMisses, miss); }

std::string to_string(const MissLimit& limit) {
  return limit.percent ? fmt::format("{}%", limit.amount) : fmt::format("{:.0f}", limit.amount);
}

}  // namespace tenon
