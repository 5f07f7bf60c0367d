import pytest

from memsvc.core.notes.contradictions import seems_to_contradict
from memsvc.text.wording import wording

SAME = """\
I prefer tabs.|i prefer  tabs
I don't watch films!|I don’t watch films
We chose **Redis** for the queue|We chose `Redis` for the queue
我们用 Redis 做缓存。|我们用Redis做缓存
Ｐｏｒｔ：８１|Port: 81"""

CONFLICTING = """\
I live in Lisbon|I live in Berlin
Standup is at 10:30|Standup is at 9:00
Seats are held for 10 minutes|Seats are held for 30 minutes
A reserved seat is held for 10 minutes before payment|A reserved seat is held for 1 hour before payment
p95 latency must be < 200 ms|p95 latency must be > 200 ms
Uploads stay under 5 MB|Uploads stay under 20 MB
The API allows 100 requests per minute|The API allows 60 requests per minute
Rent: €450 a month|Rent: €500 a month
The deadline is 2026-03-01|The deadline is 2026-04-01
Ada likes olives|Ada doesn't like olives
Editor: Vim|Editor: Emacs
座位保留10分钟|座位保留 30 分钟
延迟必须小于200毫秒|延迟必须大于200毫秒
默认端口是8080|默认端口是9090
We use Postgres for the queue|We use Redis for the queue
Never deploy on Friday|Deploy on Friday
Atlas runs on port 81|Atlas runs on port 92
We bill in EUR.|We bill in USD.
alias is bluejay|alias is heron
Timeout is 1.5 s|Timeout is 15 s
Offset is -5|Offset is 5
Caching is on|Caching is off
用户住在杭州|用户住在上海
用户喜欢咖啡|用户不喜欢咖啡
备份保留14天|备份保留30天
站会在10点|站会在9点"""

UNRELATED = """\
Atlas runs on port 81|Birch runs on port 92
likes tea|likes hiking
Ada is married to Bo|Ada was married to Bo
Ada manages the shop|Ada managed the shop
Ada is moving to Oslo|Ada moved to Oslo
Ada must sign|Ada may sign
Ada has a cat|Ada has cats
Ada is a manager|Ada is the manager
Ada no longer smokes|Ada never smokes
I own the flat|We own the flat
I like jazz|I love jazz
No, deploy today|No deploy today
Config is in /srv/App|Config is in /srv/app
Seats are held for 60 minutes|Seats are held for 1 hour
Standup is at 09:00|Standup is at 9:00
Load stays > 10 %|Load stays < 80 %
The build took 5 minutes|The build took 9 minutes
Walked for 20 minutes|Walked for 45 minutes
Server 1 runs on Debian|Server 2 runs on Debian
The 5 kg bag is in stock|The 10 kg bag is in stock
Supports Python 3.11|Supports Python 3.12
Some tests are flaky|Some tests are not flaky
The database is slow|The database is Postgres
The owner is Ada|The owner is Ada Lind
Alert when load is > 5|Alert when load is < 5
disk 61%|disk 66%
磁盘 61%|磁盘 66%
他结婚了|他结过婚
我去了上海|我去上海
我们住在杭州|我曾住在杭州
跑步用了30分钟|跑步用了45分钟
3号楼有电梯|5号楼有电梯
张三欠李四钱|李四欠张三钱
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
def test_another_spelling_is_the_same(a, b):
    assert (wording(a) == wording(b), seems_to_contradict(a, b)) == (True, False)


@pytest.mark.parametrize(("a", "b"), pairs(CONFLICTING))
def test_another_value_or_polarity_is_a_contradiction(a, b):
    assert (wording(a) == wording(b), seems_to_contradict(a, b)) == (False, True)


@pytest.mark.parametrize(("a", "b"), pairs(UNRELATED))
def test_statements_that_can_both_hold_are_neither(a, b):
    assert (wording(a) == wording(b), seems_to_contradict(a, b)) == (False, False)
