"""Which trial of the search to go on with."""

import numpy as np

# In standard errors.
CLEARLY, AT_ALL = 2.5, 1.0


def _no_better(challenger: np.ndarray, holder: np.ndarray, standard_errors: float) -> bool:
    gains = holder - challenger
    return bool(gains.mean() <= standard_errors * gains.std(ddof=1) / np.sqrt(len(gains)))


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
    return int(simple if _no_better(losses[best], losses[simple], CLEARLY) else best)


def looks_smooth(simple: np.ndarray, free: np.ndarray) -> bool:
    """Whether a brief fit will do, given the held-out losses of one with strong decay and one with weak.

    A reward with sharp edges is what needs a long fit, and there the freer network soon leads.
    """
    return len(simple) > 1 and _no_better(free, simple, AT_ALL)
