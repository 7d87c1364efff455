import numpy as np
import scipy.stats


def published_recipe(readings):
    """The posterior mean and variance, from SciPy's kernel density and finite differences."""
    y, noise, step = np.mean(readings), np.var(readings, ddof=1) / len(readings), 1e-3
    if not noise:
        return y, 1e-6
    below, at, above = scipy.stats.gaussian_kde(readings, "scott").logpdf([y - step, y, y + step])
    return y + noise * (above - below) / (2 * step), max(noise + noise**2 * (above - 2 * at + below) / step**2, 1e-6)
