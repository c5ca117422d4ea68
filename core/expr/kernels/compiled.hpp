#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/expr/call.hpp"
#include "tenon/error.hpp"

namespace tenon::kernels {

/// Compiles the text of an argument, such as a pattern or a zone, and remembers it. A constant is compiled once for
/// each thread, so that threads share no lock inside it. Lives for one batch.
template <class T>
class Compiled {
 public:
  /// Throws JobError where the text is wrong.
  using Compile = std::function<std::shared_ptr<const T>(std::string_view text, const Node& call)>;

  /// The ordinary entries that it remembers, times the `state_scale`: enough for a lookup of rules, and a bound where
  /// every row differs. No entry may weigh more.
  static constexpr size_t kMostWeight = 128;

  Compiled(Call& call, Compile compile) : call_(call), compile_(std::move(compile)), cache_(call.state<Cache>()) {}

  /// `use(compiled text)`; or null, with the row failed, where the text does not compile.
  template <class Use>
  [[nodiscard]] Value with(const Value& spelling, Use use) {
    const std::string_view text = spelling.text();
    const bool is_last = last_ != nullptr && text.data() == last_text_.data() && text.size() == last_text_.size();
    return is_last || load(text) ? use(*last_) : Value();
  }

 private:
  struct Cache {
    std::map<std::string, std::shared_ptr<const T>, std::less<>> entries;
    size_t weight = 0;
  };

  /// How many ordinary entries' memory it may take.
  static size_t weight_of([[maybe_unused]] const T& compiled) {
    if constexpr (requires { compiled.weight(); }) {
      return compiled.weight();
    } else {
      return 1;
    }
  }

  /// Rules come round in turn, so forgetting all, or the oldest, would leave none to be found again.
  void forget_one_near(std::string_view text) {
    auto entry = cache_.entries.lower_bound(text);
    if (entry != cache_.entries.begin()) --entry;
    cache_.weight -= weight_of(*entry->second);
    cache_.entries.erase(entry);
  }

  bool load(std::string_view text) {
    last_ = nullptr;
    auto entry = cache_.entries.find(text);
    if (entry == cache_.entries.end()) {
      try {
        std::shared_ptr<const T> compiled = compile_(text, call_.node());
        cache_.weight += weight_of(*compiled);
        while (cache_.weight > kMostWeight * call_.state_scale()) forget_one_near(text);
        entry = cache_.entries.emplace(text, std::move(compiled)).first;
      } catch (const JobError& error) {
        std::string_view cause = error.what();
        if (cause.ends_with('.')) cause.remove_suffix(1);
        static_cast<void>(call_.fail(cause));
        return false;
      }
    }
    last_text_ = text;
    last_ = entry->second.get();
    return true;
  }

  Call& call_;
  Compile compile_;
  Cache& cache_;
  std::string_view last_text_;
  const T* last_ = nullptr;
};

}  // namespace tenon::kernels
