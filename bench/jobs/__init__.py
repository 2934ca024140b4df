"""What is timed. Each job runs in a worker: it prepares, warms up, and returns the work."""

from collections.abc import Callable
from typing import Any

Work = Callable[[], dict[str, Any]]
