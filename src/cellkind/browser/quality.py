"""Quality control as histograms and tables, whose size does not grow with the cells."""

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.browser.packing import Json, records
from cellkind.preprocess.qc_limits import MEASURE_TITLES, limits_of

BINS = 48


def quality(cells: AnnData) -> Json | None:
    """The measures of kept and removed cells in each sample; None if there are no measures."""
    numbers = cells.obs.select_dtypes("number")
    names = [name for name in MEASURE_TITLES if name in numbers and numbers[name].notna().any()]
    if not names:
        return None
    removed = cells.uns.get("removed", pd.DataFrame(columns=["sample", "reason"]))
    kept_samples = cells.obs.get("sample", pd.Series("all cells", cells.obs_names, "category"))
    parts = [
        pd.Categorical(part).rename_categories(str) for part in (kept_samples, removed["sample"])
    ]
    samples = parts[0].categories.union(parts[1].categories, sort=False)
    table = pd.DataFrame(
        {
            name: np.append(numbers[name].astype(float), removed.get(name, [np.nan] * len(removed)))
            for name in names
        }
    )
    table["sample"] = np.concatenate([part.set_categories(samples).codes for part in parts])
    table["removed"] = table.index >= cells.n_obs
    table = table[table["sample"] >= 0]
    limits = cells.uns.get("qc_limits", pd.DataFrame()).rename(index=str).reindex(samples)
    limits = limits.where(np.isfinite(limits) & (limits > 0))

    reasons = removed["reason"].astype(str).value_counts().rename("cells").reset_index()
    reasons["share"] = reasons["cells"] / (cells.n_obs + len(removed))
    return {
        "measures": [_histograms(name, table, limits) for name in names],
        "samples": [
            row for row in records(_samples(table, limits)) if row["kept"] or row["removed"]
        ],
        "reasons": records(reasons),
    }


def _samples(table: pd.DataFrame, limits: pd.DataFrame) -> pd.DataFrame:
    samples = limits.rename_axis("sample").reset_index()
    kept, removed = table[~table["removed"]], table[table["removed"]]
    medians = kept.groupby("sample").median()
    return samples.assign(
        kept=np.bincount(kept["sample"], minlength=len(samples)),
        removed=np.bincount(removed["sample"], minlength=len(samples)),
        median_genes=medians.get("n_genes"),
        median_counts=medians.get("n_counts"),
    )


def _histograms(name: str, table: pd.DataFrame, limits: pd.DataFrame) -> Json:
    title, is_log, limit_names = MEASURE_TITLES[name], name != "percent_mt", limits_of(name)
    table = table.loc[np.isfinite(table[name]), [name, "sample", "removed"]]
    values, lines = table[name].to_numpy(), limits.reindex(columns=limit_names).to_numpy(float)
    if is_log:
        values, lines = np.log10(values.clip(1)), np.log10(lines.clip(1))
    # The last bins take the far tails, which would otherwise squeeze all other cells together.
    ends = np.append(np.quantile(values, [0.001, 0.999]), lines)
    low, high = np.nanmin(ends), np.nanmax(ends)
    pad = 0.04 * (high - low) or 0.5
    low, high = max(low - pad, 0), high + pad
    bins = ((values - low) / (high - low) * BINS).clip(0, BINS - 1).astype(int)
    places = (table["sample"].to_numpy(int) * 2 + table["removed"].to_numpy()) * BINS + bins
    sizes = np.bincount(places, minlength=len(limits) * 2 * BINS).reshape(-1, 2, BINS)
    samples = [
        {"name": sample, "kept": kept, "removed": removed, "limits": own[~np.isnan(own)].tolist()}
        for sample, (kept, removed), own in zip(limits.index, sizes.tolist(), lines, strict=True)
        if any(kept + removed)
    ]
    return {"title": title, "is_log": is_log, "low": low, "high": high, "samples": samples}
