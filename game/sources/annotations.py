"""Handles users' annotations that cannot be evaluated, such as those that name a `TYPE_CHECKING` import."""

import inspect
import io
from annotationlib import Format, get_annotations
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Like `inspect.signature`, but it leaves the annotations unevaluated."""
    return inspect.signature(function, annotation_format=Format.STRING)


def prepare_for_pickling(value: object, pickler_type: Any = cloudpickle.Pickler) -> None:
    """Replaces the unresolvable annotations of each function that `value` refers to with their source text.

    cloudpickle evaluates the annotations of a function that it serialises by value, and would raise NameError.
    """

    class AnnotationVisitor(pickler_type):
        def reducer_override(self, member: object) -> Any:
            if isinstance(member, FunctionType):
                try:
                    get_annotations(member)
                except NameError, AttributeError:
                    member.__annotations__ = get_annotations(member, format=Format.STRING)
            return super().reducer_override(member)

    AnnotationVisitor(io.BytesIO()).dump(value)
