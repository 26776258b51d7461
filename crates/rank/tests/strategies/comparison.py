"""A comparison of two samples, as SciPy and NumPy make it."""

import numpy as np
from scipy import stats

BINS = 20


def sample(values, bin_width):
    quartiles = np.percentile(values, [0, 25, 50, 75, 100])
    _, low, median, high, _ = quartiles
    sd = stats.tstd(values) if np.ptp(values) else 0.0
    mad, reach = stats.median_abs_deviation(values), 1.5 * stats.iqr(values)
    within = values[(values >= low - reach) & (values <= high + reach)]
    mean = values.mean() if sd else values[0]
    # In units of a bin, so that rounding moves no edge.
    histogram, _ = np.histogram(np.minimum(values / bin_width, BINS), BINS, (0, BINS))
    return {
        "count": len(values),
        "mean": mean,
        "sd": sd,
        "mad": mad,
        "quartiles": quartiles.tolist(),
        "whiskers": [within.min(), within.max()],
        "outliers": [
            {"limit": limit, "count": int((values > limit).sum())}
            for limit in [mean + 3 * sd, median + 3 * mad, high + reach]
        ],
        "histogram": histogram.tolist(),
    }


def significance(result):
    return {"statistic": float(result.statistic), "p": float(result.pvalue)}


def contrast(before, after):
    if min(len(before), len(after)) < 2:
        return None
    both = np.concatenate([before, after])
    bin_width = both.max() / BINS or 1.0
    varies = np.ptp(before) or np.ptp(after)

    def change(of):
        return 100 * (of(after) / of(before) - 1) if of(before) else None

    return {
        "samples": [sample(before, bin_width), sample(after, bin_width)],
        "mean_change": change(np.mean),
        "median_change": change(np.median),
        "welch": significance(stats.ttest_ind(before, after, equal_var=False)) if varies else None,
        "mann_whitney": significance(stats.mannwhitneyu(before, after)) if np.ptp(both) else None,
        "bin_width": bin_width,
    }


def answer(*samples):
    samples = [np.array(values, dtype=float) for values in samples]
    limit = max(np.percentile(values, 75) + 1.5 * stats.iqr(values) for values in samples)
    return {
        "all": contrast(*samples),
        "outlier_limit": limit,
        "without_outliers": contrast(*(values[values <= limit] for values in samples)),
    }
