"""Slot allocation and LRU eviction in the prefix cache."""

import random

from tooltune.engines.embedded.prefix_cache import PrefixCache, get_root_slot


def test_cache_hit_returns_slot_of_same_prefix_despite_evictions():
    rng, cache = random.Random(0), PrefixCache(capacity=100, max_idle_slots=20)
    prefix_by_slot, running, hit_count = {}, [], 0
    for _ in range(3000):
        tuned, slots = rng.random() < 0.5, []
        prefix = (tuned,)
        for token in rng.choices(range(3), k=rng.randrange(1, 9)):
            parent_slot, prefix = slots[-1] if slots else get_root_slot(tuned), (*prefix, token)
            is_hit = cache.has_token(parent_slot, token)
            slots.append(cache.acquire_slot(parent_slot, token))
            if not is_hit:
                prefix_by_slot[slots[-1]] = prefix
            assert prefix_by_slot[slots[-1]] == prefix
            hit_count += is_hit
        running.append(slots)
        if len(running) > 3:
            cache.release_slots(running.pop(rng.randrange(4)))
    assert hit_count > 3000
    assert cache.slot_count <= 20 + 4 * 8
