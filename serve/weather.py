"""The weather in a city. Data by Open-Meteo.com, under CC BY 4.0.

tooltune run weather --out runs/weather
tooltune serve runs/weather
python serve/weather.py "Will it rain in Lisbon tomorrow?"
"""

from datetime import date
from typing import Any, Literal

import httpx2

from tooltune.agent.console import run_console

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"

Unit = Literal["celsius", "fahrenheit"]

# The WMO codes that Open-Meteo uses.
_CONDITIONS = {
    (0, 1): "clear",
    (2,): "partly cloudy",
    (3,): "overcast",
    (45, 48): "fog",
    (51, 53, 55): "drizzle",
    (56, 57, 66, 67): "freezing rain",
    (61, 63): "rain",
    (65,): "heavy rain",
    (71, 73, 77, 85): "snow",
    (75, 86): "heavy snow",
    (80, 81, 82): "showers",
    (95, 96, 99): "thunderstorms",
}


def get_weather(city: str, unit: Unit = "celsius") -> dict[str, Any]:
    """Get the weather in a city right now.

    Args:
        city: The city's name.
        unit: The unit of temperature, if the user names one.
    """
    fields = "temperature_2m,weather_code,wind_speed_10m,relative_humidity_2m"
    location, forecast = _fetch_forecast(city, unit, current=fields)
    now = forecast["current"]
    return {
        "city": location,
        "conditions": _describe_conditions(now["weather_code"]),
        "temperature": now["temperature_2m"],
        "unit": unit,
        "wind_kmh": now["wind_speed_10m"],
        "humidity_percent": now["relative_humidity_2m"],
    }


def get_forecast(city: str, day: date, unit: Unit = "celsius") -> dict[str, Any]:
    """Get the weather forecast for a city on a day, up to 15 days ahead.

    Args:
        city: The city's name.
        day: The day of the forecast.
        unit: The unit of temperature, if the user names one.
    """
    fields = "weather_code,temperature_2m_max,temperature_2m_min,precipitation_probability_max"
    location, forecast = _fetch_forecast(
        city, unit, daily=fields, start_date=str(day), end_date=str(day)
    )
    daily = {name: values[0] for name, values in forecast["daily"].items()}
    return {
        "city": location,
        "day": daily["time"],
        "conditions": _describe_conditions(daily["weather_code"]),
        "high": daily["temperature_2m_max"],
        "low": daily["temperature_2m_min"],
        "unit": unit,
        "rain_percent": daily["precipitation_probability_max"],
    }


def _fetch_forecast(city: str, unit: Unit, **fields: str) -> tuple[str, Any]:
    """Return the location's full name, because many cities share a name, and its forecast."""
    locations = _fetch_json(GEOCODING_URL, name=city, count=1).get("results")
    if not locations:
        raise ValueError(f"not found: {city}")
    location = locations[0]
    parts = dict.fromkeys(
        location[key] for key in ("name", "admin1", "country") if location.get(key)
    )
    coordinates = {key: location[key] for key in ("latitude", "longitude")}
    forecast = _fetch_json(
        FORECAST_URL, **coordinates, timezone="auto", temperature_unit=unit, **fields
    )
    return ", ".join(parts), forecast


def _fetch_json(url: str, **query: str | float) -> Any:
    response = httpx2.get(url, params=query, timeout=15)
    if response.status_code == httpx2.codes.BAD_REQUEST:
        raise ValueError(response.json()["reason"])
    if not response.is_success:
        raise RuntimeError(f"Open-Meteo answered HTTP {response.status_code}")
    return response.json()


def _describe_conditions(code: int | None) -> str:
    return next(
        (description for codes, description in _CONDITIONS.items() if code in codes), "unknown"
    )


if __name__ == "__main__":
    run_console([get_weather, get_forecast], __doc__)
