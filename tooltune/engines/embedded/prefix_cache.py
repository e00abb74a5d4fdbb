"""Prefix caching: a trie that maps each token of each cached prefix to a KV cache slot.

A request computes only the tokens that the trie lacks, so a tool listing is prefilled once, and a
follow-up request prefills only its new turn. The cache is in memory and shared by all callers. No
caller receives another's text, but a low latency can reveal that a similar prompt was sent before.
"""

from collections import OrderedDict
from collections.abc import Iterable


def get_root_slot(tuned: bool) -> int:
    """Return the virtual parent slot of a first token, for the tuned model if `tuned`.

    The adapter changes keys and values, so the base and the tuned model have separate tries.
    """
    return -1 - tuned


class PrefixCache:
    """Allocates reference-counted slots, with least-recently-used (LRU) eviction of idle ones.

    Slots are acquired from the root down and released from the leaves up. The least recently used
    idle slot is therefore always a leaf, and can be evicted without orphaning a child.

    Args:
        capacity: The maximum number of slots.
        max_idle_slots: Once this many slots are idle, they are reused and the cache stops growing.

    Attributes:
        slot_count: The number of slots allocated so far. Every slot index is less than this.
    """

    def __init__(self, capacity: int, max_idle_slots: int) -> None:
        self._capacity, self._max_idle_slots = capacity, max_idle_slots
        # An edge is a (parent slot, token id) pair.
        self._slot_by_edge: dict[tuple[int, int], int] = {}
        self._edge_by_slot: dict[int, tuple[int, int]] = {}
        self._reference_counts: dict[int, int] = {}
        self._idle_slots: OrderedDict[int, None] = OrderedDict()
        self._evicted_slots: list[int] = []
        self.slot_count = 0

    @property
    def free_slot_count(self) -> int:
        """The number of slots that can still be acquired, including idle ones."""
        return self._capacity - len(self._reference_counts)

    def has_token(self, parent_slot: int, token: int) -> bool:
        """Return whether `token` is cached as a child of `parent_slot`."""
        return (parent_slot, token) in self._slot_by_edge

    def acquire_slot(self, parent_slot: int, token: int) -> int:
        """Return the slot of `token` after `parent_slot`, and increment its reference count.

        On a cache miss the slot is new, and the caller must compute its keys and values.
        """
        slot = self._slot_by_edge.get((parent_slot, token))
        if slot is None:
            slot = self._slot_by_edge[parent_slot, token] = self._allocate_slot()
            self._edge_by_slot[slot] = parent_slot, token
        self._idle_slots.pop(slot, None)
        self._reference_counts[slot] = self._reference_counts.get(slot, 0) + 1
        return slot

    def release_slots(self, slots: list[int]) -> None:
        """Decrement the reference counts of `slots`, in which parents must precede children."""
        for slot in reversed(slots):
            self._reference_counts[slot] -= 1
            if not self._reference_counts[slot]:
                del self._reference_counts[slot]
                self._idle_slots[slot] = None

    def evict_slots(self, slots: Iterable[int]) -> None:
        """Evict those of `slots` that are idle. `slots` must include their children."""
        for slot in slots:
            if slot in self._idle_slots:
                del self._idle_slots[slot], self._slot_by_edge[self._edge_by_slot.pop(slot)]
                self._evicted_slots.append(slot)

    def _allocate_slot(self) -> int:
        if not self._evicted_slots and (
            len(self._idle_slots) >= self._max_idle_slots or self.slot_count == self._capacity
        ):
            self.evict_slots([next(iter(self._idle_slots))])
        if self._evicted_slots:
            return self._evicted_slots.pop()
        self.slot_count += 1
        return self.slot_count - 1
