import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavphen import InputError
from uavphen.dates import iso_dates

SPELLINGS = "%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"


@given(st.lists(st.dates(datetime.date(2010, 1, 1), datetime.date(2060, 1, 1)), max_size=4), st.sampled_from(SPELLINGS))
def test_one_day_past_the_twelfth_settles_a_whole_list(dates, spelling):
    dates = dict(zip("abcde", [*dates, datetime.date(2026, 6, 15)], strict=False))
    read = iso_dates({name: date.strftime(spelling) for name, date in dates.items()})
    assert read == {name: date.isoformat() for name, date in dates.items()}


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        (["01/02/2026", "2026-06-15", "05/05/2026"], "is ambiguous"),
        (["01/02/2026", "15/06/2026", "06/16/2026"], "is ambiguous"),
        (["46188"], "cannot be read"),
        (["15/06/26"], "cannot be read"),
    ],
)
def test_a_date_is_never_guessed(dates, words):
    with pytest.raises(InputError, match=f"{dates[0]} of a {words}"):
        iso_dates(dict(zip("abc", dates, strict=False)))
