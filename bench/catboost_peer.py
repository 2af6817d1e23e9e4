"""CatBoost on the public tables, one thread: with its defaults, and tuned by Optuna on the training rows."""

import time

import optuna
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.model_selection import train_test_split

from bench.tables import REGRESSION_TABLES, score_model, split_table

QUIET = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
TRIAL_COUNT = 30


def tune_regressor(X, y, seed):
    """The best of 30 trials, each stopped early on a fifth of the rows. The final fit uses all the rows."""
    X_fit, X_validation, y_fit, y_validation = train_test_split(X, y, test_size=0.2, random_state=seed)

    def evaluate_trial(trial):
        settings = {
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            "depth": trial.suggest_int("depth", 3, 9),
            "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 0.5, 20, log=True),
            "random_strength": trial.suggest_float("random_strength", 0.1, 10, log=True),
            "subsample": trial.suggest_float("subsample", 0.5, 1),
        }
        model = CatBoostRegressor(iterations=2000, early_stopping_rounds=50, **settings, **QUIET)
        model.fit(X_fit, y_fit, eval_set=(X_validation, y_validation))
        trial.set_user_attr("iterations", model.tree_count_)
        return model.best_score_["validation"]["RMSE"]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(evaluate_trial, n_trials=TRIAL_COUNT)
    return CatBoostRegressor(**study.best_params, **study.best_trial.user_attrs, **QUIET)


def measure_catboost(data_directory, table, seed, tuned):
    X_train, X_test, y_train, y_test = split_table(data_directory, table, seed)
    start = time.process_time()
    if table in REGRESSION_TABLES:
        model = tune_regressor(X_train, y_train, seed) if tuned else CatBoostRegressor(**QUIET)
    else:
        model = CatBoostClassifier(**QUIET)
    model.fit(X_train, y_train)
    return {"seconds": time.process_time() - start} | score_model(model, X_test, y_test)


def measure_regressor(X_train, X_test, y_train, y_test):
    start = time.process_time()
    model = CatBoostRegressor(**QUIET).fit(X_train, y_train)
    return {"seconds": time.process_time() - start} | score_model(model, X_test, y_test)
