"""The description of how one class is stored in a model file."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ClassSchema:
    """``name`` and the keys of ``fields`` are part of the file format, and never change.

    After a rename in the code, only ``class_path`` or a value of ``fields`` changes. Constructor parameters
    that ``fields`` does not list are public API, and are stored under their own names.
    """

    name: str
    class_path: str
    """``module:Class``. It is imported on first use, and may be in a package that imports ``models``."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The attribute that holds each stored field."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Values for the fields of a fitted object that files from an earlier release lack."""

    def import_class(self) -> Any:
        return pkgutil.resolve_name(self.class_path)

    def describes_class(self, cls: type) -> bool:
        # Comparing the names first avoids importing unrelated packages.
        return self.class_path.endswith(f":{cls.__name__}") and self.import_class() is cls
