"""Common units, so that 500 kg does not pass for 500 g."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from debategraph.answers.patterns import regex


class Unit(NamedTuple):
    name: str
    measures: str
    size: Fraction


_TABLE = {
    "mass": "mg milligram 毫克=0.001; g gram 克=1; kg kilogram kilo 千克 公斤=1000; tonne ton 吨=1000000; "
    "lb lbs pound=453.59237; oz ounce=28.349523125",
    "length": "mm millimeter millimetre 毫米=0.001; cm centimeter centimetre 厘米=0.01; m meter metre 米=1; "
    "km kilometer kilometre 千米 公里=1000; inches inch=0.0254; ft foot feet=0.3048; yd yard=0.9144; "
    "miles mile=1609.344",
    "time": "ms millisecond=0.001; seconds second sec s 秒=1; minutes minute min 分钟=60; hours hour hr h 小时=3600; "
    "days day 天=86400; weeks week=604800; months month=2629800; years year=31557600",
    "volume": "ml milliliter millilitre 毫升=0.001; litres liter litre l 升=1; gallons gallon=3.785411784",
    "money": "cents cent ¢=0.01; dollars dollar usd 美元=1",
    "temperature": "°C celsius ℃ 摄氏度=1; °F fahrenheit ℉=1; kelvin=1",
    "speed": "km/h kph kmh=1; mph=1.609344; m/s=3.6",
}


def _by_spelling() -> dict[str, Unit]:
    units = {}
    for measures, rows in _TABLE.items():
        for row in rows.split("; "):
            names, size = row.split("=")
            for name in names.lower().split():
                units[name] = Unit(row.split()[0].split("=")[0], measures, Fraction(size))
                if len(name) > 2 and name.isascii() and not name.endswith("s"):
                    units[name + "s"] = units[name]
    return units


_UNITS = _by_spelling()
NAMES = "(?:" + "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True))) + ")(?![a-z])"
_AFTER = regex(
    rf"(?:[\s{{~*$-]|\\[,;! ]|\\(?:text|mathrm|mbox)|square |sq\.? |cubic |"
    rf"degrees ){{0,6}}({NAMES})(?! ?(?:per|an?) h)",
    re.I,
)
_ASKED = regex(
    rf"(?:how many (?:more |fewer |total |whole )?|\bin |\bto |number of |\(|多少|几)(?:square |cubic |"
    rf"degrees )?({NAMES})",
    re.I,
)
_MENTIONED = regex(rf"(?:(?<=\d)|(?<=\d[ -])|\b(?=[a-z]{{3}}))({NAMES})", re.I)


def unit_at(text: str, at: int) -> Unit | None:
    """The unit that follows a number which ends at `at`."""
    match = _AFTER.match(text, at)
    return _UNITS.get(match[1].lower()) if match else None


@lru_cache(maxsize=1024)
def _in_question(question: str) -> tuple[list[Unit], list[Unit]]:
    def found(pattern: re.Pattern[str]) -> list[Unit]:
        return [_UNITS[name.lower()] for name in pattern.findall(question[-2000:]) if name.lower() in _UNITS]

    return found(_ASKED), found(_MENTIONED) + ([_UNITS["dollar"]] if re.search(r"\$\d", question) else [])


def asked_unit(question: str, like: Unit) -> Unit | None:
    """The unit of this sort that the question asks for in so many words."""
    return next((unit for unit in reversed(_in_question(question)[0]) if unit.measures == like.measures), None)


def is_foreign(unit: Unit, question: str) -> bool:
    """Whether the question asks for another unit of this sort, or uses only others."""
    if asked := asked_unit(question, unit):
        return asked != unit
    used = [other for other in _in_question(question)[1] if other.measures == unit.measures]
    return bool(used) and unit not in used
