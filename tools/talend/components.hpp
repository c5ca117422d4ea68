#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tools/talend/neighbours.hpp"

namespace tenon::talend {

/// What becomes of one kind of component. A component that ends up in no step is *left out*.
struct Translation {
  /// When leaving it out loses no data.
  enum class Harmless : uint8_t { never, always, after_failure, if_it_only_prints };

  std::string_view kinds;  ///< A regular expression, in which `@` stands for the name of any database.

  /// Gives it the tables of a tMap, or puts tMaps before it. Throws JobError, and has then changed nothing.
  void (*rewrite)(Item& item, size_t component) = nullptr;
  Input (*read)(Draft& draft, const Component& component, const Link& link) = nullptr;
  void (*write)(Draft& draft, const Component& component, Delivery rows) = nullptr;
  /// Adds its step to `draft.steps`, for a component that has no rows.
  void (*act)(Draft& draft, const Component& component) = nullptr;

  bool passes = false;   ///< Whether the rows that reach it go on unchanged.
  bool holds = false;    ///< Whether they are kept for a later step.
  bool calls = false;    ///< Whether it runs another job.
  bool catches = false;  ///< Whether its subjob is run by events, and not in turn.

  Harmless harmless = Harmless::never;
  std::string_view reason = "tenon has no translation of it";  ///< What to say if it is left out.

  /// Whether it does something with the rows that reach it.
  [[nodiscard]] bool takes() const { return write != nullptr || passes || holds; }
};

/// An unknown kind has one that does nothing.
[[nodiscard]] const Translation& translation_of(const Component& component);

/// Whether `link` has the rows of an output table, which may have passed through other components.
[[nodiscard]] bool carries_output(const Item& item, const Link& link);

}  // namespace tenon::talend
