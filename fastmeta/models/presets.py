"""Constructors for estimators that differ from their base class in parameters and defaults."""

import inspect
from typing import Any


def create_preset_init(base: Any, without: str | tuple[str, ...] = (), **defaults: Any) -> Any:
    """Return ``base.__init__`` less the parameters ``without``, with ``defaults`` changed or added.

    scikit-learn reads parameters from the signature, so each preset would otherwise repeat them all.
    """
    parameters = dict(inspect.signature(base.__init__).parameters)
    for name in (without,) if isinstance(without, str) else without:
        del parameters[name]
    for name, default in defaults.items():
        parameter = parameters.get(name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY))
        parameters[name] = parameter.replace(default=default)
    signature = inspect.Signature(list(parameters.values()))
    all_defaults = {name: parameter.default for name, parameter in parameters.items() if name != "self"}

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        # Binding is slow, and clone passes known keywords only.
        has_only_known_keywords = not args and kwargs.keys() <= all_defaults.keys()
        if not has_only_known_keywords:
            kwargs = signature.bind(self, *args, **kwargs).arguments
            del kwargs["self"]
        vars(self).update(all_defaults | kwargs)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__
