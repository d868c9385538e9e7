"""The one place that imports EasyIDP."""

import logging
import os
from functools import cache
from typing import Any


@cache
def import_easyidp() -> Any:
    """Import it quietly. Left alone, it prints a banner, starts a log file, calls Google and may run pip."""
    from unittest import mock

    level = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with (
            mock.patch("requests.get", return_value=mock.Mock(status_code=200)),
            mock.patch.dict(os.environ, IS_TESTING="True"),
        ):
            import easyidp
    finally:
        logging.disable(level)
    return easyidp


def is_easyidp(value: object, *classes: str) -> bool:
    """Whether `value` is of one of those EasyIDP classes, without importing it."""
    return any(kind.__module__.startswith("easyidp") and kind.__name__ in classes for kind in type(value).__mro__)
