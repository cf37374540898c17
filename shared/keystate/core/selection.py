"""Which trial of the search to go on with."""

import numpy as np

# In standard errors.
AT_ALL, CLEARLY, BY_FAR = 1.0, 2.5, 4.0
HIGH_ACCURACY = 0.9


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


def looks_smooth(simple: np.ndarray, free: np.ndarray, accuracy: float | None) -> bool:
    """Whether a brief fit will do, given the held-out losses of one with strong decay and one with weak.

    A reward with sharp edges is what needs a long fit, and there the freer network soon leads. Where
    the simple one's `accuracy` is high, a few pairs make up the losses, and a small lead is luck.
    """
    return len(simple) > 1 and _no_better(
        free, simple, BY_FAR if (accuracy or 0) >= HIGH_ACCURACY else AT_ALL
    )
