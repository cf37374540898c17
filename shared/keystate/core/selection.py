"""Which trial of the search to go on with."""

import numpy as np

# In standard errors.
CLEARLY = 2.5


def choose(losses: np.ndarray, decays: np.ndarray) -> int:
    """The trial to take, given each one's loss on each held-out pair.

    That is the best of those with the strongest decay, unless another is clearly better. A freer network
    that predicts no better has only more ways to differ from the next fit.
    """
    pairs = losses.shape[1]
    if pairs < 2:
        return 0
    means = np.nan_to_num(losses.mean(axis=1), nan=np.inf, posinf=np.inf)
    best, simple = means.argmin(), np.lexsort([means, -decays])[0]
    gains = losses[simple] - losses[best]
    return int(simple if gains.mean() <= CLEARLY * gains.std(ddof=1) / np.sqrt(pairs) else best)
