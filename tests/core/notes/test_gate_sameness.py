import pytest

from memsvc.core.notes.sameness import says_the_same, seems_to_contradict

SAME = """\
I prefer tabs.|The user likes tabs
User: I really love green tea!|Prefers green tea
My editor is Vim|The user's editor is vim.
We chose Redis for the queue|For the queue, we picked Redis
Never deploy on Fridays|On Friday, don't deploy
Flies from Oslo to Rome|Flies to Rome from Oslo
Budget is 1,000 EUR|The budget is 1000 EUR
用户：我很喜欢绿茶。|用户喜欢绿茶"""

CONFLICTING = """\
I live in Lisbon|The user lives in Berlin
I live in Lisbon|I moved to Berlin
Standup is at 10:30|Standup moved to 9:00
We use Postgres for the queue|We use Redis for the queue
Never deploy on Friday|Deploy on Friday
Atlas runs on port 81|Atlas runs on port 92
We bill in EUR.|We bill in USD.
alias is bluejay|alias is heron
Timeout is 1.5 s|Timeout is 15 s
Offset is -5|Offset is 5
Caching is on|Caching is off
Prefers tea over coffee|Prefers coffee over tea
Likes olives|Hates olives
用户住在杭州|用户住在上海
我喜欢咖啡|用户不喜欢咖啡
备份保留14天|备份保留30天
站会在10点|站会在9点"""

UNRELATED = """\
Atlas runs on port 81|Birch runs on port 92
likes tea|likes hiking
Knows C++|Knows C#
fact number 17|fact number 18
Alice is tall|Alice is a doctor
Alice is Bob's manager|Bob is Alice's manager
My manager is Bo|I manage Bo
Met Williams|Met William
Drop the user table|Drop the table
Took plan A|Took plan
Paid $5|Paid €5
Sent 5 MB|Sent 5 Mb
Deploy before testing|Before deploying, test
I lived in Berlin|I live in Berlin
I live in Lisbon|I live in Lisbon, Portugal
We use Redis for the cache|We use Postgres for the queue
Đà Nẵng → 東京|東京 → Đà Nẵng
用户喜欢茶|用户喜欢爬山"""


def pairs(table):
    rows = [tuple(row.split("|")) for row in table.splitlines()]
    return rows + [row[::-1] for row in rows]


@pytest.mark.parametrize(("a", "b"), pairs(SAME))
def test_a_rewording_is_the_same(a, b):
    assert (says_the_same(a, b), seems_to_contradict(a, b)) == (True, False)


@pytest.mark.parametrize(("a", "b"), pairs(CONFLICTING))
def test_another_value_or_polarity_is_a_contradiction(a, b):
    assert (says_the_same(a, b), seems_to_contradict(a, b)) == (False, True)


@pytest.mark.parametrize(("a", "b"), pairs(UNRELATED))
def test_statements_that_can_both_hold_are_neither(a, b):
    assert (says_the_same(a, b), seems_to_contradict(a, b)) == (False, False)
