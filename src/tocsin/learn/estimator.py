"""scikit-learn's interface, without its base classes: importing those takes a second, which a scan must not spend."""

import inspect
from typing import Any, Self


class Estimator:
    """Its parameters are those of `__init__`, which keeps each under its own name. Fitted attributes end in `_`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """No parameter is an estimator itself, so `deep` changes nothing."""
        return {name: getattr(self, name) for name in sorted(inspect.signature(type(self)).parameters)}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        transforms = TransformerTags() if hasattr(self, "transform") else None
        return Tags(None, TargetTags(required=False), transforms)

    def _require_fit(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet")
