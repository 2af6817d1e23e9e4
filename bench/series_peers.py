"""Other forecasters of any series. Each function runs in another interpreter, so it does its own imports.

Each returns {model: {"forecasts": one row for each origin, "seconds": CPU time to fit and forecast}}.
"""


def forecast_with_statsforecast(values, train_count, origins, horizon, seasons):
    """AutoETS and MSTL, fitted once and applied to the rows up to each origin. Gaps are forward-filled."""
    import time

    import numpy as np
    import pandas as pd
    from statsforecast.models import MSTL, AutoETS

    values, results = pd.Series(values).ffill().to_numpy(), {}
    # ETS has one initial state for each phase, and cannot estimate 144 or 365 of them.
    ets_season = seasons[0] if seasons[0] <= 48 else 1
    # As in R's stl, the slow smoothers are evaluated at every tenth step of their window.
    jumps = dict.fromkeys(("trend_jump", "low_pass_jump"), seasons[0] // 10)
    for name, model in {"AutoETS": AutoETS(ets_season), "MSTL": MSTL(seasons, stl_kwargs=jumps)}.items():
        context = 14 * ets_season if name == "AutoETS" and ets_season > 1 else max(2688, 10 * max(seasons))
        start = time.process_time()
        model.fit(values[:train_count][-context:])
        forecasts = []
        for origin in origins:
            # Starting on the fitted phase keeps the initial seasonal states of ETS valid.
            first = max(train_count - context, 0)
            first += max(origin + 1 - context - first, 0) // seasons[-1] * seasons[-1]
            forecasts.append(model.forward(values[first : origin + 1], h=horizon)["mean"])
        results[name] = {"forecasts": np.array(forecasts).tolist(), "seconds": time.process_time() - start}
    return results


def forecast_with_lightgbm(values, train_count, origins, horizon, seasons):
    """One model of the absolute error for all leads, on recent lags, window means, seasonal lags and phases.

    The reference of the target, the tree size and the number of trees are tuned on the last fifth of the
    training rows. A positive series is modelled as logarithms.
    """
    import itertools
    import time

    import lightgbm
    import numpy as np
    import pandas as pd

    start, rng, raw = time.process_time(), np.random.default_rng(0), np.array(values)
    is_positive = np.nanmin(raw[:train_count]) > 0.5
    series = pd.Series(np.log(raw) if is_positive else raw)
    filled, short_seasons = series.ffill().to_numpy(), [season for season in seasons if season != 365]
    means = [series.ffill().rolling(2**power, min_periods=1).mean().to_numpy() for power in range(2, 10)]
    periods = [*seasons, 365.25 * seasons[0]] if train_count > 730 * seasons[0] else seasons

    def build_rows(rows, leads, reference):
        lags = [filled[rows - lag] for lag in range(12)] + [mean[rows] for mean in means]
        for season in short_seasons:
            lags += [filled[rows + leads - season * cycles] for cycles in (1, 2)] + [filled[rows - season]]
        base = {
            "none": 0 * filled[rows],
            "last": filled[rows],
            "season": filled[rows + leads - seasons[-1]],
        }[reference]
        columns = [lag - filled[rows] for lag in lags[1:]] + [filled[rows], base, leads]
        columns += [filled[rows + leads - season] - base for season in short_seasons]
        return np.column_stack(columns + [(rows + leads) % period for period in periods]), base

    first = 2 * max(short_seasons, default=6)
    pair_count = (train_count - horizon - first) * horizon
    pairs = np.sort(rng.choice(pair_count, min(pair_count, 40_000), replace=False))
    rows, leads = first + pairs // horizon, 1 + pairs % horizon
    is_present = ~np.isnan(raw[rows + leads])
    rows, leads = rows[is_present], leads[is_present]
    targets, split, trials = series.to_numpy()[rows + leads], len(rows) * 4 // 5, []
    settings = {"objective": "l1", "learning_rate": 0.08, "feature_fraction": 0.6, "max_bin": 63}
    settings |= {"min_data_in_leaf": 40, "num_threads": 1, "verbose": -1, "seed": 0}
    references = ["last", "season" if len(short_seasons) > 1 else "none"]
    for reference, leaf_count in itertools.product(references, (7, 31)):
        X, base = build_rows(rows, leads, reference)
        y = targets - base
        booster = lightgbm.train(
            settings | {"num_leaves": leaf_count},
            train := lightgbm.Dataset(X[:split], y[:split]),
            500,
            valid_sets=[train.create_valid(X[split:], y[split:])],
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        trials.append((booster.best_score["valid_0"]["l1"], reference, leaf_count, booster.best_iteration))
    _, reference, leaf_count, tree_count = min(trials)
    X, base = build_rows(rows, leads, reference)
    booster = lightgbm.train(
        settings | {"num_leaves": leaf_count}, lightgbm.Dataset(X, targets - base), tree_count
    )
    leads = np.tile(np.arange(1, horizon + 1), len(origins))
    X, base = build_rows(np.repeat(origins, horizon), leads, reference)
    forecasts = (base + booster.predict(X)).reshape(-1, horizon)
    forecasts = np.exp(forecasts) if is_positive else forecasts
    return {"LightGBM": {"forecasts": forecasts.tolist(), "seconds": time.process_time() - start}}


def forecast_with_chronos(values, train_count, origins, horizon, seasons):
    """The median of amazon/chronos-2, from the last 2,048 values. It is not trained on the series."""
    import time

    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    start, values = time.process_time(), torch.tensor(values)
    contexts = [values[: origin + 1][-2048:] for origin in origins]
    quantiles, _ = pipeline.predict_quantiles(contexts, horizon, quantile_levels=[0.5], batch_size=8)
    forecasts = [quantile.flatten().tolist() for quantile in quantiles]
    return {"Chronos-2": {"forecasts": forecasts, "seconds": time.process_time() - start}}
