"""Which days a phrase means, and what else a question asks for."""

import random
from datetime import date

import pytest

from memsvc.core.search.query import analyse
from memsvc.text.periods.finding import find_periods

FRIDAY = "2026-04-17"
# Days without a year are in 2026. A colon joins the ends of a span, and a space parts two readings.
MEANINGS = {
    "yesterday|last night|昨天|昨晚|昨天下午": "04-16",
    "the day before yesterday|two days ago|前天|两天前|Wednesday|周三|周三下午|看一下周三的日志": "04-15",
    "last Tuesday": "04-14 04-07",
    "Wednesday of last week|上周三|上个星期三|上周三下午": "04-08",
    "2026/4/12|2026-04-12|April 12|12th of April|Apr. 12, 2026|4月12日|四月十二号|２０２６／４／１２": "04-12",
    "item 20 - 12 April|April 12 - 3 bugs": "04-12",
    "in May|五月": "2025-05-01:2025-05-31 05-01:05-31",
    "three months ago|三个月前|in January|一月|2026-01": "01-01:01-31",
    "mid-January|1月中旬": "01-11:01-20",
    "last year|in 2025|去年|2025年": "2025-01-01:2025-12-31",
    "大前年": "2023-01-01:2023-12-31",
    "last week|上周|上个礼拜": "04-06:04-12",
    "last weekend|over the weekend|上周末": "04-11:04-12",
    "last month|last March|上个月|3月中国的假期": "03-01:03-31",
    "end of last month|late March|上月底|3月下旬": "03-21:03-31",
    "last quarter|in Q1|Q1 2026|上个季度|今年第一季度": "01-01:03-31",
    "the first half of 2025|去年上半年": "2025-01-01:2025-06-30",
    "last winter|from December to February|去年冬天": "2025-12-01:02-28",
    "between March and May 2025|2025年3月到5月": "2025-03-01:2025-05-31",
    "March 3-5|3 to 5 March|March 3 to March 5|3 March to 5 March|3月3日到5日": "03-03:03-05",
    "上周一到周三": "04-06:04-08",
    "since March|3月以来": "03-01:04-17",
    "the last 7 days|最近七天": "04-10:04-17",
    "twenty-one days ago|21 days ago|二十一天前": "03-27",
    "a fortnight ago|two weeks ago|两周前": "03-31:04-06",
    "a few days ago|几天前|两三天前": "04-12:04-16",
    "1.5 years ago|a year and a half ago|一年半前": "2024-04-17:2025-04-16",
    "two days from now|后天": "04-19",
}
NOT_DATES = (
    "May I ask|this may fail|option 2 may work|v1.2|v2024.1.2|March of progress|June said hi|ask June|in June's desk"
    "|in June Park's team|port 2024|in 2048 bits|3/4 cup|Spring Boot|Q1: why|Black Friday|every Monday|yesterday_count"
    "|本周期|一个月|每周三|一周三次|说明天气|如今天气|成本月报|看一下月报|以上月份|同一月份|当前年份|13月|2月30日"
)


def days(text, today=FRIDAY, looks_back=True):
    periods = find_periods(text, date.fromisoformat(today), looks_back=looks_back)
    ends = [dict.fromkeys((span.first, span.last)) for period in periods for span in period.spans]
    return " ".join(":".join(map(str, pair)) for pair in ends).replace("2026-", "")


@pytest.mark.parametrize(
    ("text", "meant"), [(text, meant) for texts, meant in MEANINGS.items() for text in texts.split("|")]
)
def test_a_phrase_means_its_days(text, meant):
    assert days(text) == meant


@pytest.mark.parametrize("text", NOT_DATES.split("|"))
def test_look_alikes_are_not_dates(text):
    assert days(text) == ""


@pytest.mark.parametrize(
    ("today", "text", "meant"),
    [
        ("2024-03-01", "yesterday", "2024-02-29"),
        ("2024-03-31", "上个月", "2024-02-01:2024-02-29"),
        ("2024-02-29", "last year", "2023-01-01:2023-12-31"),
        (FRIDAY, "Feb 29", "2024-02-29"),
        ("2026-01-01", "昨天", "2025-12-31"),
        ("2026-01-01", "this week", "2025-12-29:01-04"),
        ("2026-01-01", "last quarter", "2025-10-01:2025-12-31"),
        ("2026-01-05", "December 30 to January 2", "2025-12-30:01-02"),
        ("2025-12-31", "下个月", "01-01:01-31"),
    ],
)
def test_leap_days_and_year_ends(today, text, meant):
    assert days(text, today) == meant


@pytest.mark.parametrize(("text", "meant"), [("in three days", "04-20"), ("三天后", "04-20"), ("on June 9", "06-09")])
def test_a_note_may_look_ahead_where_a_question_does_not(text, meant):
    assert days(text, looks_back=False) == meant != days(text)


def test_shuffled_phrases_give_ordered_spans():
    chance = random.Random(0)
    phrases = "|".join([*MEANINGS, NOT_DATES, "0|99|999|十十|İ|٣|²| to |到|since |-"]).split("|")
    for _ in range(2000):
        pieces = [phrase[chance.choice((0, 0, 1, 2)) :] for phrase in chance.choices(phrases, k=4)]
        text = chance.choice(("", " ", " to ", "到")).join(pieces)
        today = chance.choice((date(1900, 1, 1), date(2024, 2, 29), date(2999, 12, 31)))
        end = 0
        for period in find_periods(text, today, looks_back=chance.random() < 0.5):
            assert end <= period.start < period.end <= len(text), text
            assert all(span.first <= span.last for span in period.spans), text
            end = period.end


@pytest.mark.parametrize(
    ("queries", "is_listing"),
    [
        ("what did I do last week?|yesterday's notes|what happened yesterday afternoon", True),
        ("昨天下午做了什么|上周有什么进展|3月以来做了什么", True),
        ("what broke yesterday|昨天部署了什么|what happened", False),
    ],
)
def test_a_question_that_is_recap(queries, is_listing):
    for query in queries.split("|"):
        assert analyse(query, date(2026, 4, 17)).is_recap == is_listing, query


@pytest.mark.parametrize(
    ("queries", "prefers"),
    [
        ("which port now|where do I currently live|最新的端口|现在用什么", "newest"),
        ("my first car|what was it originally|最初的端口", "oldest"),
        ("what do I know|her first name|错误出现在哪|项目前端用什么|the first and the latest", None),
    ],
)
def test_a_question_may_prefer_one_end_of_time(queries, prefers):
    for query in queries.split("|"):
        assert analyse(query, date(2026, 4, 17)).prefers == prefers, query
