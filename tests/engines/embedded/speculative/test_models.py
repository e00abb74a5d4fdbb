"""The online models that score draft tokens."""

import pickle

from tooltune.engines.embedded.speculative import models


def test_model_size_is_bounded(monkeypatch):
    monkeypatch.setattr(models, "_MAX_ENTRIES", 50)
    ngram_model, scorer, sizes = models.NgramModel(), models.OnlineLogisticRegression(), []
    for token in range(1000, 3000):
        ngram_model.add_token([(), (token,)], token)
        scorer.update_weights([([token], 0.5)])
        if token % 1000 == 999:
            sizes.append(len(pickle.dumps((ngram_model, scorer))))
    assert sizes[0] == sizes[1]
