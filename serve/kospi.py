"""KOSPI quotes in Korean, by company name or code, through yfinance.

tooltune run kospi --out runs/kospi
tooltune serve runs/kospi
python serve/kospi.py "SK텔레콤 주가 얼마야?"
"""

import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yfinance

from tooltune.agent.console import run_console
from tooltune.storage.yaml_io import read_yaml

COMPANIES_FILE = Path(__file__).with_name("kospi_companies.yaml")
_INDEX = "^KS11"
# Newer codes have letters too.
_CODE = re.compile(r"(\d[0-9A-Z]{5})(?:\.KS)?", re.ASCII)

Period = Literal["5d", "1mo", "3mo", "6mo", "1y", "ytd"]


def get_stock_price(company: str) -> dict[str, Any]:
    """코스피 종목의 현재 주가를 조회합니다.

    Args:
        company: 회사 이름 또는 여섯 자리 종목 코드 (예: SK텔레콤, 017670)
    """
    name, symbol = _find_company(company)
    day, price, change = _fetch_latest_quote(name, symbol)
    return {"company": name, "price": round(price), "change_percent": change, "date": day}


def get_price_change(company: str, period: Period) -> dict[str, Any]:
    """코스피 종목의 기간별 주가 등락률을 조회합니다.

    Args:
        company: 회사 이름 또는 여섯 자리 종목 코드 (예: SK텔레콤, 017670)
        period: 조회 기간. 5d(일주일), 1mo(한 달), 3mo(석 달), 6mo(반년), 1y(1년), ytd(올해)
    """
    name, symbol = _find_company(company)
    days, closes = zip(*_fetch_closing_prices(name, symbol, period), strict=True)
    change = _compute_percent_change(closes[0], closes[-1])
    return {"company": name, "since": days[0], "change_percent": change, "price": round(closes[-1])}


def get_kospi_index() -> dict[str, Any]:
    """현재 코스피 지수를 조회합니다."""
    day, level, change = _fetch_latest_quote("코스피", _INDEX)
    return {"index": round(level, 2), "change_percent": change, "date": day}


def _find_company(company: str) -> tuple[str, str]:
    """Return the name and Yahoo symbol. A close match is another company, so is only suggested."""
    key = _normalize_name(company)
    if key in _load_companies():
        return _load_companies()[key]
    if code := _CODE.fullmatch(key):
        return _load_companies().get(code[1], (code[1], f"{code[1]}.KS"))
    close_matches = get_close_matches(key, _load_companies(), n=1)
    hint = (
        f"혹시 {_load_companies()[close_matches[0]][0]}인가요?"
        if close_matches
        else "종목 코드로 조회해 보세요."
    )
    raise ValueError(f"찾을 수 없습니다: {company}. {hint}")


@cache
def _load_companies() -> dict[str, tuple[str, str]]:
    return {
        _normalize_name(alias): (names[0], f"{code}.KS")
        for code, names in read_yaml(COMPANIES_FILE).items()
        for alias in (code, *names)
    }


def _normalize_name(name: str) -> str:
    return re.sub(r"\s|\(주\)|㈜|주식회사", "", name).upper()


def _fetch_latest_quote(name: str, symbol: str) -> tuple[str, float, float | None]:
    # A month, because the exchange can be closed for more than a week.
    *earlier, (day, close) = _fetch_closing_prices(name, symbol, "1mo")
    return day, close, _compute_percent_change(earlier[-1][1], close) if earlier else None


def _fetch_closing_prices(name: str, symbol: str, period: Period) -> list[tuple[str, float]]:
    """Return unadjusted closing prices by date. The last is not final while the market is open."""
    closes = yfinance.Ticker(symbol).history(period=period, auto_adjust=False)["Close"].dropna()
    if closes.empty:
        raise ValueError(f"시세를 가져오지 못했습니다: {name}")
    return [(f"{day:%Y-%m-%d}", float(close)) for day, close in closes.items()]


def _compute_percent_change(before: float, after: float) -> float:
    return round((after / before - 1) * 100, 2)


if __name__ == "__main__":
    run_console([get_stock_price, get_price_change, get_kospi_index], __doc__)
