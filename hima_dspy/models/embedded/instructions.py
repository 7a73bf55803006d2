"""Each role's instructions are read once, and the opening that several roles share is read once for all."""

from collections.abc import Sequence
from itertools import takewhile

from hima_dspy.models.embedded.tree import TokenTree

# One per role, with room to spare; each holds a few tens of megabytes.
KEPT = 8
# Instructions are always read in the same blocks, so that their rounding does not depend on which role came first.
BLOCK_TOKENS = 128


class KeptInstructions:
    def __init__(self, empty: TokenTree) -> None:
        self._empty = empty
        self._trees: dict[tuple[int, ...], TokenTree] = {}

    def tree_for(self, tokens: Sequence[int]) -> tuple[TokenTree, int]:
        """A tree of its own that has read `tokens`, and how many of them had to be read for it."""
        head, newly_read = tuple(tokens), 0
        if (tree := self._trees.pop(head, None)) is None:
            tree = self._longest_opening(head)
            newly_read = len(head) - len(tree)
            for start in range(len(tree), len(head), BLOCK_TOKENS):
                tree.hidden_states([tree.add(head[start : start + BLOCK_TOKENS], after=start - 1)])
        self._trees[head] = tree
        if len(self._trees) > KEPT:
            del self._trees[next(iter(self._trees))]
        return tree.fork(len(head)), newly_read

    def _longest_opening(self, head: tuple[int, ...]) -> TokenTree:
        openings = [self._empty.fork(0)]
        for other, tree in self._trees.items():
            shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(head, other, strict=False)))
            openings.append(tree.fork(shared - shared % BLOCK_TOKENS))
        return max(openings, key=len)
