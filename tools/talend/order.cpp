#include "tools/talend/order.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tools/talend/components.hpp"

namespace tenon::talend {
namespace {

using When = Trigger::When;

/// A *subjob* is the components that rows or a loop connect. It goes by the position of its first component.
class Schedule {
 public:
  explicit Schedule(const Item& item)
      : item_(item),
        feeders_(item.components.size()),
        subjob_(item.components.size()),
        visited_(item.components.size()),
        listed_(item.components.size()) {
    std::iota(subjob_.begin(), subjob_.end(), 0);
    for (const Link& link : item.links) connect(link.source, link.target);
    for (const Trigger& trigger : item.triggers) {
      if (trigger.when == When::each) connect(trigger.source, trigger.target);
    }
  }

  [[nodiscard]] std::vector<const Component*> order() && {
    std::vector<size_t> roots;
    for (size_t subjob = 0; subjob < subjob_.size(); ++subjob) {
      if (subjob_[subjob] == subjob && starts_by_itself(subjob)) roots.push_back(subjob);
    }
    std::ranges::stable_sort(roots, {}, [&](size_t root) {
      const std::string& kind = item_.components[root].kind;
      return kind == "tPrejob" ? -1 : kind == "tPostjob" ? 1 : 0;
    });
    visit_backwards(roots);
    std::ranges::reverse(subjobs_);
    for (const size_t subjob : subjobs_) {
      for (size_t component = 0; component < subjob_.size(); ++component) {
        if (subjob_[component] == subjob) list(component);
      }
    }
    return std::move(order_);
  }

  [[nodiscard]] size_t subjob_of(const Component& component) const {
    return subjob_[&component - item_.components.data()];
  }

 private:
  void connect(size_t source, size_t target) {
    feeders_[target].push_back(source);
    const auto [first, second] = std::minmax({subjob_[source], subjob_[target]});
    std::ranges::replace(subjob_, second, first);
  }

  [[nodiscard]] bool starts_by_itself(size_t subjob) const {
    for (size_t component = 0; component < subjob_.size(); ++component) {
      if (subjob_[component] == subjob && translation_of(item_.components[component]).catches) return false;
    }
    return std::ranges::none_of(item_.triggers, [&](const Trigger& trigger) {
      return subjob_[trigger.target] == subjob && subjob_[trigger.source] != subjob;
    });
  }

  /// Lists subjobs from the last to the first, which puts each after all that start it.
  void visit_backwards(std::vector<size_t> subjobs) {
    std::ranges::reverse(subjobs);
    for (const size_t subjob : subjobs) {
      if (visited_[subjob]) continue;
      visited_[subjob] = true;
      visit_backwards(started_by(subjob));
      subjobs_.push_back(subjob);
    }
  }

  [[nodiscard]] std::vector<size_t> started_by(size_t subjob) const {
    std::vector<Trigger> triggers;
    std::ranges::copy_if(item_.triggers, std::back_inserter(triggers), [&](const Trigger& trigger) {
      return subjob_[trigger.source] == subjob && trigger.when != When::failure;
    });
    std::ranges::stable_sort(triggers, {}, [](const Trigger& trigger) {
      return std::pair(trigger.when == When::subjob_done, trigger.order);
    });
    std::vector<size_t> targets;
    targets.reserve(triggers.size());
    for (const Trigger& trigger : triggers) targets.push_back(subjob_[trigger.target]);
    return targets;
  }

  void list(size_t component) {
    if (listed_[component]) return;
    listed_[component] = true;
    for (const size_t feeder : feeders_[component]) list(feeder);
    order_.push_back(&item_.components[component]);
  }

  const Item& item_;
  // These four have an entry for each component.
  std::vector<std::vector<size_t>> feeders_;
  std::vector<size_t> subjob_;
  std::vector<bool> visited_;
  std::vector<bool> listed_;
  std::vector<size_t> subjobs_;
  std::vector<const Component*> order_;
};

}  // namespace

std::vector<const Component*> running_order(const Item& item) { return Schedule(item).order(); }

bool share_subjob(const Item& item, const Component& one, const Component& other) {
  const Schedule schedule(item);
  return schedule.subjob_of(one) == schedule.subjob_of(other);
}

}  // namespace tenon::talend
