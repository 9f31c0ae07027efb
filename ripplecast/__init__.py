"""Real-time predictions for social streams. `forecast` gives a cascade's final size from arrays."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ripplecast.forecasts import Forecast, forecast, forecast_curve

__all__ = ["Forecast", "forecast", "forecast_curve"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: numba takes longer to import than most commands take to run.
    if name in __all__:
        from ripplecast import forecasts

        return getattr(forecasts, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
