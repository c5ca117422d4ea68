#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tenon/arrow.hpp"

// An ArrowSchema and an ArrowArray are each a node of a tree, and are owned by the same rules.

namespace tenon {

/// Gives `node` its children and its dictionary, which may be null. `held` is what its other pointers point into.
template <typename Node>
std::shared_ptr<const Node> make_node(Node node, std::vector<std::shared_ptr<const Node>> children,
                                      std::shared_ptr<const Node> dictionary, std::shared_ptr<const void> held) {
  struct Tree {
    Node node;
    std::vector<std::shared_ptr<const Node>> children;
    std::shared_ptr<const Node> dictionary;
    std::shared_ptr<const void> held;
    std::vector<Node*> pointers{};
  };
  const auto tree = std::make_shared<Tree>(Tree{node, std::move(children), std::move(dictionary), std::move(held)});
  // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): the C structs have no const, and only their copies are changed
  for (const auto& child : tree->children) tree->pointers.push_back(const_cast<Node*>(child.get()));
  tree->node.dictionary = const_cast<Node*>(tree->dictionary.get());
  // NOLINTEND(cppcoreguidelines-pro-type-const-cast)
  tree->node.n_children = std::ssize(tree->pointers);
  tree->node.children = tree->pointers.data();
  tree->node.release = [](Node* self) { self->release = nullptr; };
  return {tree, &tree->node};
}

/// Sets `out` to a copy of the tree that shares its buffers, for another library to take apart and release as it likes.
template <typename Node>
void lend(const std::shared_ptr<const Node>& node, Node* out) {  // NOLINT(misc-no-recursion): as deep as the type
  struct Loan {
    Loan() = default;
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      for (Node& part : parts) {
        if (part.release != nullptr) part.release(&part);  // unless the borrower has moved it away
      }
    }

    std::shared_ptr<const Node> owner;
    std::vector<Node> parts;  ///< The children, and then the dictionary.
    std::vector<Node*> pointers;
  };
  auto loan = std::make_unique<Loan>();
  loan->owner = node;
  const auto children = static_cast<size_t>(node->n_children);
  loan->parts.resize(children + 1);
  for (size_t child = 0; child < children; ++child) {
    lend<Node>({node, node->children[child]}, loan->pointers.emplace_back(&loan->parts[child]));
  }
  if (node->dictionary != nullptr) lend<Node>({node, node->dictionary}, &loan->parts.back());
  *out = *node;
  out->children = loan->pointers.data();
  out->dictionary = node->dictionary != nullptr ? &loan->parts.back() : nullptr;
  out->private_data = loan.release();
  out->release = [](Node* self) {
    const std::unique_ptr<Loan> ended(static_cast<Loan*>(self->private_data));
    self->release = nullptr;
  };
}

/// Takes over one of Arrow's structs, and leaves it marked as released.
template <typename Struct>
std::shared_ptr<Struct> take_over(Struct* given) {
  const auto release = [](Struct* taken) {
    const std::unique_ptr<Struct> freed(taken);
    if (taken->release != nullptr) taken->release(taken);
  };
  return {std::make_unique<Struct>(std::exchange(*given, {})).release(), release};
}

}  // namespace tenon
