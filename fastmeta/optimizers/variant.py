"""``Variant``: a method with another initializer or extra operators, and its ablation."""

import functools
import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fastmeta.optimizers.base import UNIFORM_INITIALIZER, Initializer, Operator, Optimizer, overrides_steps
from fastmeta.optimizers.composed import ComposedOptimizer
from fastmeta.optimizers.strategies.catalog import (
    INITIALIZERS,
    OPERATORS,
    create_initializer,
    create_operator,
)
from fastmeta.optimizers.text_form import find_name, format_method, format_term, parse_method, parse_settings
lazy from fastmeta.optimizers.strategies.injection import get_function_name
lazy from fastmeta.optimizers.strategies.user_functions import create_user_operator

# A built-in strategy's text, a user's function, or a pair of a function and its settings.
type Strategy = Any
_INITIALIZER_NAMES = (*INITIALIZERS, "opposition")
# The initializer's name in a variant's text, where "opposition" is the operator.
_INITIAL_OPPOSITION_TERM = "opposition_init"


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[1], Mapping)


def _to_tuple(strategies: Any) -> tuple[Strategy, ...]:
    if isinstance(strategies, Mapping):
        return tuple(strategies.items())
    if isinstance(strategies, set | frozenset):
        raise ValueError(f"Strategies apply in order, so they must be in a list; got the set {strategies!r}.")
    if isinstance(strategies, str) or _is_pair(strategies) or not isinstance(strategies, Iterable):
        return () if strategies is None else (strategies,)
    return tuple(strategies)


def _split_strategy(strategy: Strategy, kind: str, names: Collection[str]) -> tuple[Any, dict[str, Any]]:
    """(a built-in name or a user's function, its settings)."""
    source, settings = strategy if _is_pair(strategy) else (strategy, {})
    if callable(source):
        return source, dict(settings)
    if not isinstance(source, str) or (name := find_name(source, names)) is None:
        raise ValueError(f"Unknown {kind} {source!r}. Pass a function or one of {', '.join(names)}.")
    return name, parse_settings(source) | dict(settings)


def _join_strategy(source: Any, settings: dict[str, Any]) -> Strategy:
    if isinstance(source, str):
        return format_term(source, settings)
    return (source, frozendict(settings)) if settings else source


def _format_strategy(strategy: Strategy) -> str:
    source, settings = strategy if _is_pair(strategy) else (strategy, {})
    return source if isinstance(source, str) else format_term(get_function_name(source), settings)


@dataclass(frozen=True)
class Variant(ComposedOptimizer):
    """A built-in method with another initializer or extra operators. It works wherever a method does.

    >>> Variant("dbo", initializer="tent", operators=["levy(beta=1.2)", "opposition"]).name
    'dbo+tent+levy(beta=1.2)+opposition'

    Parameters
    ----------
    base
        A method's name or settings object, a ``CompiledAlgorithm``, or a variant to extend.
    initializer
        "tent", "logistic", "circle", "good_point_set", "sobol", "latin_hypercube", "opposition" or your own
        function. A list such as ``["tent", "opposition"]`` applies opposition to another initializer.
    operators
        Applied in order: "levy", "opposition", "lens_opposition", "cauchy", "gaussian", "student_t",
        "spiral", "sine_cosine", "golden_sine", "adaptive_weight", "differential" or your own function,
        plain or ``@njit``. Give settings as ``"levy(beta=1.2)"`` or ``("levy", {"beta": 1.2})``. Every
        operator has the settings ``probability``, ``target`` ("all" or "best") and ``greedy``.
    label
        The name in results. The default is the text form, which ``method=`` also accepts.
    """

    base: Any
    initializer: Any = None
    operators: Any = ()
    label: str | None = None

    def __post_init__(self) -> None:
        if overrides_steps(self):
            raise ValueError(f"{type(self).__name__} must not override ask or tell; use an operator instead.")
        if self.label is not None and not (isinstance(self.label, str) and self.label):
            raise ValueError(f"label must be None or a non-empty string; got {self.label!r}.")
        base = parse_method(self.base) if isinstance(self.base, str) else self.base
        if isinstance(base, type) and issubclass(base, Optimizer):
            base = base()
        initializers, operators = _to_tuple(self.initializer), _to_tuple(self.operators)
        if isinstance(base, Variant):
            initializers, operators = initializers or _to_tuple(base.initializer), base.operators + operators
            base = base.base
        initializers = tuple(
            _join_strategy(*_split_strategy(item, "initializer", _INITIALIZER_NAMES)) for item in initializers
        )
        if initializers[1:] not in ((), ("opposition",)) or initializers == ("opposition",) * 2:
            raise ValueError(
                "initializer must be one initializer, or one followed by 'opposition'; "
                f"got {self.initializer!r}."
            )
        vars(self).update(
            base=base,
            initializer=initializers[0] if len(initializers) == 1 else initializers or None,
            operators=tuple(
                _join_strategy(*_split_strategy(item, "operator", OPERATORS)) for item in operators
            ),
        )
        super().__post_init__()
        self.get_operators()  # validates the settings

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_parts"}

    @functools.cached_property
    def _parts(self) -> tuple[Initializer | None, tuple[Operator, ...]]:
        parts: list[Any] = []
        for item in _to_tuple(self.initializer):
            source, settings = _split_strategy(item, "initializer", _INITIALIZER_NAMES)
            is_builtin = isinstance(source, str)
            parts.append(
                create_initializer(source, settings)
                if is_builtin
                else create_user_operator(source, settings, True)
            )
        initializer = None
        if parts:
            initializer = parts.pop(0) if isinstance(parts[0], Initializer) else UNIFORM_INITIALIZER
        for item in self.operators:
            source, settings = _split_strategy(item, "operator", OPERATORS)
            is_builtin = isinstance(source, str)
            parts.append(
                create_operator(source, settings)
                if is_builtin
                else create_user_operator(source, settings, False)
            )
        return initializer, tuple(parts)

    def _get_parts(self) -> tuple[Initializer | None, tuple[Operator, ...]]:
        return self._parts

    @property
    def name(self) -> str:  # type: ignore[override]
        initializers = [
            _INITIAL_OPPOSITION_TERM if item == "opposition" else item for item in _to_tuple(self.initializer)
        ]
        strategies = map(_format_strategy, [*initializers, *self.operators])
        return self.label or "+".join([format_method(self.base), *strategies])

    @property
    def min_population(self) -> int:  # type: ignore[override]
        names = [find_name(item, OPERATORS) for item in self.operators if isinstance(item, str)]
        return max([self.base.min_population, *(OPERATORS[name].min_population for name in names if name)])

    @property
    def may_raise(self) -> bool:  # type: ignore[override]
        strategies = (*_to_tuple(self.initializer), *self.operators)
        return self.base.may_raise or not all(isinstance(item, str) for item in strategies)


def parse_variant(base: Optimizer, terms: list[str]) -> Variant:
    """The variant of ``base`` whose text form continues with ``terms``."""
    initializer_terms = [*INITIALIZERS, _INITIAL_OPPOSITION_TERM]
    initializers, operators = [], []
    for term in terms:
        if (name := find_name(term, [*initializer_terms, *OPERATORS])) is None:
            raise ValueError(
                f"Unknown strategy {term!r}. The initializers are {', '.join(initializer_terms)}, and the "
                f"operators {', '.join(OPERATORS)}."
            )
        if name in OPERATORS:
            operators.append(term)
        else:
            initializers.append(format_term(name.removesuffix("_init"), parse_settings(term)))
    return Variant(base, sorted(initializers, key=lambda term: term == "opposition"), operators)


def build_ablation(variant: Variant | str, *, leave_one_out: bool = False) -> dict[str, Optimizer]:
    """An ablation study's methods by label: ``variant``, its base, and the base with each strategy alone.

    ``variant`` is first because ``benchmark`` tests the first method against the others. With
    ``leave_one_out``, each strategy is removed from the variant instead of added to the base.
    """
    full = parse_method(variant) if isinstance(variant, str) else variant
    if not isinstance(full, Variant) or not (full.initializer or full.operators):
        raise ValueError(f"variant must be a Variant with an initializer or operators; got {variant!r}.")
    initializers = _to_tuple(full.initializer)
    strategies = [*initializers, *full.operators]
    methods: list[Optimizer] = [full, full.base]
    for index in range(len(strategies) if len(strategies) > 1 else 0):
        is_kept = [(other == index) != leave_one_out for other in range(len(strategies))]
        kept_initializers = list(itertools.compress(initializers, is_kept))
        kept_operators = list(itertools.compress(full.operators, is_kept[len(initializers) :]))
        if (ablated := Variant(full.base, kept_initializers, kept_operators)) not in methods:
            methods.append(ablated)
    ablation: dict[str, Optimizer] = {}
    for method in methods:
        label = format_method(method)  # two of a user's functions may have the same name
        ablation[f"{label} ({len(ablation) + 1})" if label in ablation else label] = method
    return ablation
