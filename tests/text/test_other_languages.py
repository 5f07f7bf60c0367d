"""Dates and vowel marks in languages besides English and Chinese."""

import subprocess
import sys
from datetime import date

import pytest

from memsvc.text.periods.finding import find_periods
from memsvc.text.terms import index_terms, query_terms

TODAY = date(2026, 4, 17)
MEANINGS = {
    "yesterday": "Wer rief gestern an?|Ayer, ¿quién llamó?|Qui ai-je vu hier ?|hier|Quem ligou ontem?"
    "|Chi ha chiamato ieri?"
    "|Кто звонил вчера?|Dün kim aradı?|어제는 누가 전화했어?|昨日は誰が来た？|من اتصل امس؟"
    "|מי התקשר אתמול?|कल किसने फोन किया?"
    "|Wie belde gisteren?|Kto dzwonił wczoraj?|Vem ringde igår?|Siapa menelepon kemarin?|Hôm qua ai gọi?|เมื่อวานใครโทรมา"
    "|Хто дзвонив учора?|دیروز کی زنگ زد؟|গতকাল কে এসেছিল?",
    "today": "Termine heute|citas de hoy|Qu’y a-t-il aujourd’hui ?|встречи сегодня",
    "the day before yesterday": "vorgestern|avant-hier|一昨日の会議",
    "last week": "Fehler letzte Woche|la semaine derniere|на прошлой неделе|先週|지난주에|ماذا حدث الأسبوع الماضي",
    "last month": "gastos: el mes pasado|geçen ay|先月の請求",
    "3 days ago": "vor 3 Tagen|vor drei Tagen|hace 3 dias|il y a trois jours|3 giorni fa|3日前の会議"
    "|قبل ٣ أيام|3 dni temu",
    "5 days ago": "5 дней назад|пять дней назад",
    "a week ago": "vor einer Woche|hace una semana",
}


def spans(text):
    return [period.spans for period in find_periods(text, TODAY, looks_back=True)]


@pytest.mark.parametrize(
    ("english", "text"), [(key, text) for key, texts in MEANINGS.items() for text in texts.split("|")]
)
def test_a_phrase_means_what_it_does_in_english(english, text):
    assert spans(text) == spans(english) != []


@pytest.mark.parametrize(
    "text",
    [
        "Wer wohnt hier?",
        "Wat heb je hier gedaan?",
        "what does man hier say",
        "what did Chris Hoy win",
        "the dun horse",
        "who runs heute.de",
        "the player and the layers",
        "首先月报怎么写",
        "프로젝트 시작일",
        "आजकल",
    ],
)
def test_a_word_that_means_something_else_is_no_date(text):
    assert spans(text) == []


def test_notes_load_no_data_and_questions_do_not_import_the_library():
    script = """
import datetime, sys
from memsvc.text.periods import finding as periods
from memsvc.text.periods import world as periods_world
periods.find_periods("ayer", datetime.date.today(), looks_back=False)
periods.find_periods("昨天做了什么", datetime.date.today(), looks_back=True)
assert periods_world.language_data.cache_info().currsize == 0
assert periods.find_periods("ayer", datetime.date.today(), looks_back=True)
assert "dateparser" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("شَرِبَ الطَّبِيبُ قَهْوَةً", "شرب الطبيب قهوة"),
        ("جـــميل", "جميل"),
        ("هٰذَا أَحْمَد", "هذا احمد"),
        ("שָׁלוֹם עוֹלָם", "שלום עולם"),
        ("בֵּית־סֵפֶר", "בית ספר"),
        ("\ufb2aלום", "שלום"),
    ],
)
def test_vowel_marks_do_not_change_the_terms(marked, plain):
    assert query_terms(marked) == query_terms(plain) == plain.split()
    assert index_terms(marked) == index_terms(plain)
