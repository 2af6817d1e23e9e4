"""The LSSVM estimators."""
